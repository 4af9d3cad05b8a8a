"""The settings of random features, on which a model is fitted in place of the raw columns."""

from dataclasses import dataclass, replace
from typing import Any

from bagrisk.core.errors import SettingError
from bagrisk.core.fields import changed_fields
from bagrisk.populations.activations import Activation
from bagrisk.populations.profiles import Profile


@dataclass(frozen=True)
class RandomFeatures:
    """The settings of the random features f(Wx/√d), on which a row x is fitted.

    Attributes
    ----------
    width : m/n. The weight matrix W has m = round(`width` · n) rows of normal entries.
    activation : the function f.
    surrogate : whether to use a Wx/√d + b · (fresh normal noise) in place of the features, where
        a is the slope of f's linear part and b² the variance of its remainder.
    weight_profile : the variances of W's entries, or None if all are 1.
    feature_draw : `shared` if the members share one W, or `independent` if each draws its own.
    """

    width: float
    activation: Activation
    surrogate: bool = False
    weight_profile: Profile | None = None
    feature_draw: str = "shared"

    def count(self, n: int) -> int:
        """The number of features, m, on n training rows."""
        count = round(self.width * n)
        if count == 0:
            raise SettingError(
                "width", f"{self.width:g} at n = {n} rounds to no features; raise width or n"
            )
        return count

    def repeated(self, times: int) -> "RandomFeatures":
        return replace(
            self, weight_profile=self.weight_profile and self.weight_profile.repeated(times)
        )

    def at_size(self, n: int) -> "RandomFeatures":
        m, profile = self.count(n), self.weight_profile
        return replace(self, width=m / n, weight_profile=profile and profile.at_size(m))

    def non_default_settings(self) -> dict[str, Any]:
        """Return `width` and each setting that is not at its default, as a spec names them."""
        changed = changed_fields(self)
        if changed.pop("surrogate", False):
            changed["features"] = "surrogate"
        return {"width": self.width} | changed
