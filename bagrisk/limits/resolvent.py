"""The deterministic equivalent of a member's resolvent, for effective weights u_c of the classes.

With ψ = m/d, and sums over the training classes,

    D_j = Σ u_c a_c² S_cj        C_j = Σ u_c a_c S_cj        ν = λ + Σ u_c b_c²
    1/g = ν + ⟨D_j/(1 + ψgD_j)⟩        q_j = ψg/(1 + ψgD_j)        e_j = 1/(1 + ψgD_j)²
    ω_c = b_c² + a_c² ⟨S_cj e_j⟩       Δ = 1/g² − ψ⟨D_j² e_j⟩ = (ν + ⟨D_j e_j⟩)/g

Without random features q_j = 1/(D_j + λ), and every term in ω is absent.
"""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.limits.mixture import Classes, Mixture

MOST_STEPS = 500


class Resolvent:
    """q, e and Δ, and the second-order terms T and F that follow from them."""

    def __init__(self, mixture: Mixture, weights: Array, ridge: float) -> None:
        self.mixture = mixture
        train, columns = mixture.train, mixture.columns
        weighted_variances = (weights * train.slopes**2) @ train.variances  # D
        self.alignment = (weights * train.slopes) @ train.variances  # C
        if mixture.width is None:
            self.gains = 1 / (weighted_variances + ridge)  # q
            self.damping, self.coupling = np.zeros_like(weighted_variances), 0.0
            return
        aspect, floor = mixture.width / mixture.gamma, ridge + float(weights @ train.chaos)
        g = _feature_trace(weighted_variances, columns, aspect, floor)
        self.gains = aspect * g / (1 + aspect * g * weighted_variances)
        self.damping = (1 + aspect * g * weighted_variances) ** -2.0  # e
        delta_times_g = float(floor + columns @ (weighted_variances * self.damping))
        self.coupling = mixture.width * g / delta_times_g  # m/(nΔ)

    def transfer(self, classes: Classes, *, share_features: bool = True) -> Array:
        """T_ck = (a_c² a_k² Σ_j S_cj S_kj q_j² + m ω_c ω_k/Δ)/n, for training classes k.

        Here and in F, two members that do not `share_features` have no term in Δ.
        """
        train = self.mixture.train
        scale = np.sqrt(self.mixture.gamma * self.mixture.columns) * self.gains
        right = train.slopes[:, None] ** 2 * train.variances * scale
        same = classes is train
        left = right if same else classes.slopes[:, None] ** 2 * classes.variances * scale
        if not share_features:
            return left @ right.T
        through_features = np.outer(
            self._unfitted_variance(classes), self._unfitted_variance(train)
        )
        return left @ right.T + self.coupling * through_features

    def ridge_response(self) -> Array:
        """−∂χ_c/∂λ at fixed weights, for the training classes."""
        mixture = self.mixture
        if mixture.width is None:
            return mixture.train.variances @ (mixture.gamma * mixture.columns * self.gains**2)
        return self.coupling * self._unfitted_variance(mixture.train)

    def missed_signal(self, classes: Classes, *, share_features: bool = True) -> Array:
        """F_c/r² = ⟨S_cj (1 − a_c C_j q_j)²⟩ + ψ ⟨C_j² e_j⟩ ω_c/Δ."""
        columns = self.mixture.columns
        unfitted = 1 - np.outer(classes.slopes, self.alignment * self.gains)
        missed = (classes.variances * unfitted**2) @ columns
        if not share_features:
            return missed
        aligned = columns @ (self.alignment**2 * self.damping)
        through_features = aligned * self.coupling / self.mixture.gamma
        return missed + through_features * self._unfitted_variance(classes)

    def _unfitted_variance(self, classes: Classes) -> Array:
        """ω_c: how much of a class's features the randomness of W leaves unfitted."""
        linear = classes.variances @ (self.mixture.columns * self.damping)
        return classes.chaos + classes.slopes**2 * linear


def _feature_trace(weighted_variances: Array, columns: Array, aspect: float, floor: float) -> float:
    """g, by Newton's method from the left on the concave νg + ⟨gD/(1 + ψgD)⟩ = 1."""
    weighted = columns * weighted_variances
    g = 1 / (floor + float(weighted.sum()))
    for _ in range(MOST_STEPS):
        shrink = 1 / (1 + aspect * g * weighted_variances)
        step = (1 - g * (floor + weighted @ shrink)) / (floor + weighted @ shrink**2)
        if step <= 1e-14 * g:
            return g
        g += float(step)
    raise RunError("the fixed point of the random features did not converge")
