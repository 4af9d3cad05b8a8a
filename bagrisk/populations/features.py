"""Random features."""

from dataclasses import dataclass, replace
from typing import Any

from bagrisk.core.errors import SettingError
from bagrisk.core.fields import changed_fields
from bagrisk.populations.activations import Activation
from bagrisk.populations.profiles import Profile


@dataclass(frozen=True)
class RandomFeatures:
    """A row x is fitted through f(Wx/√d), where W has m = round(`width` · n) normal rows.

    W's entries have variance 1, or those of `weight_profile`. A `surrogate` replaces the features
    by a Wx/√d + b · (fresh normal noise). The members share one W, unless
    `feature_draw` is `independent`.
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
        """The settings that make these features, as a spec names them."""
        changed = changed_fields(self)
        if changed.pop("surrogate", False):
            changed["features"] = "surrogate"
        return {"width": self.width} | changed
