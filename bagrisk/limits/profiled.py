"""Limiting errors with a variance profile, random features, or both.

Training class c has the share π_c of the rows, and one unknown susceptibility χ_c. With
p = 1/(1 + wχ_c) the class has the effective weight u_c = π_c E[wp], and χ = Φ(χ) for the trace Φ_c
of the resolvent against class c. The error R_c on a new row of class c solves

    R_c = σ² + F_c + Σ_k T_ck π_k U_k R_k        train_error = Σ_k π_k V_k R_k

A member paired with itself has U = E[w²p²] and V = E[p²]; two different members have U = E[wp]²
and V = E[p]². T is `Resolvent.transfer`, which carries errors from class to class, and F is
`Resolvent.missed_signal`.
"""

import math
from typing import Any, ClassVar

import numpy as np
from scipy.linalg import lapack

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError
from bagrisk.core.reasons import Refusal
from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.limits.feature_gap import feature_gap, unfitted_mean, why_features_miss_limit
from bagrisk.limits.limit import Limit, df_and_gcv, over_pairs, sources, times
from bagrisk.limits.linear_model import SIGNALS, LinearModelTheory, LinearScenario
from bagrisk.limits.mixture import Mixture, mixture_of
from bagrisk.limits.resolvent import FeatureResolvent, Resolvent
from bagrisk.limits.theory import ANY, SlowlyApproached
from bagrisk.populations.new_rows import has_own_axes

# λ = 0 is the limit λ → 0. No step below cancels, so the stand-in can be this small.
VANISHING_RIDGE = 1e-40
# A stability margin this small keeps six digits; with no penalty it is taken for the threshold.
LEAST_STABILITY = 1e-10
NARROW_FEATURE_MARGIN = 1e-2
MOST_STEPS = 500
MANY_CLASSES = 50


class ProfiledTheory(LinearModelTheory, SlowlyApproached[LinearScenario]):
    """The theory of ridge with a variance profile, random features, or both."""

    name = "profiles and random features"
    understands: ClassVar = {
        **LinearModelTheory.understands,
        **dict.fromkeys(["profile", "test_profile", "test_covariance"], ANY),
        **dict.fromkeys(["width", "weight_profile"], ANY),
        "signal": SIGNALS,
        "features": ("surrogate",),
        "feature_draw": ("independent",),
    }
    trigger_settings = ("profile", "width")

    def uncovered(self, scenario: LinearScenario) -> dict[str, str]:
        population = scenario.population
        if has_own_axes(population.covariance, population.new_rows):
            return {"test_covariance": "a test covariance with other eigenvectors"}
        if _neuron_classes(scenario) and not mixture_of(population).train.inputs.any(axis=1).all():
            return {"weight_profile": "a class of rows that shares no column with any neuron"}
        return {}

    def objections(self, scenario: Any) -> list[Refusal]:
        objections = super().objections(scenario)
        profile = scenario.non_default_settings.get("profile")
        classes = sum(share > 0 for share in profile.shares) if profile else 1
        if classes > 1 and scenario.ensemble.sampling.mixes_rows:
            problem = f"a sketch that mixes rows has a theory for one class, and this has {classes}"
            objections.append(Refusal("sampling", problem))
        return objections

    def limit(self, scenario: LinearScenario) -> Limit:
        return profiled_limit(scenario)

    def threshold_theta(self, scenario: LinearScenario) -> float:
        return mixture_of(scenario.population).rank

    def why_withheld(self, scenario: LinearScenario) -> Refusal | None:
        return why_features_miss_limit(scenario)

    def known_gap(self, scenario: LinearScenario) -> float:
        return feature_gap(scenario)

    def is_large_enough(self, scenario: LinearScenario, tolerance: float) -> bool:
        """Return whether n is so large that a simulated mean nears its limit at the rate 1/n.

        Random features with a nonzero mean, as relu has, add a bias that at first does not fall as
        1/n. The answer is True if that bias is at most `tolerance`. It shifts an extrapolated limit
        by a third of itself at most.
        """
        return unfitted_mean(scenario) <= tolerance

    def is_slow(self, scenario: LinearScenario) -> bool:
        has_many = len(scenario.population.growth.block_shares) > MANY_CLASSES
        return has_many or _neuron_classes(scenario) > 3

    def peak_bytes(self, scenario: LinearScenario) -> float:
        """Return about the most memory that computing the limit needs, in bytes.

        If the random features' weights have a variance profile, each column holds several square
        matrices. Their side grows with the numbers of classes of rows and of features.
        """
        population = scenario.population
        rank = min(_neuron_classes(scenario), 2 * len(population.growth.block_shares))
        return super().peak_bytes(scenario) + 64.0 * population.d * rank**2

    def variance_range(self, scenario: LinearScenario) -> tuple[float, float]:
        mixture = mixture_of(scenario.population)
        train, aspect = mixture.train, (mixture.width or mixture.gamma) / mixture.gamma
        squares = (mixture.slopes**2 * mixture.neurons.shares) @ mixture.neurons.variances
        linear = aspect * train.shares @ (squares * train.variances)
        variances = np.r_[linear, train.shares @ train.chaos]
        variances = variances[variances > 1e-20 * variances.max()]
        return float(variances.min()), float(variances.max())


def _neuron_classes(scenario: LinearScenario) -> int:
    """Return the number of classes of random features in `weight_profile`, or 0 without one."""
    profile = scenario.non_default_settings.get("weight_profile")
    return len(profile.shares) if profile else 0


# The errors are kept in one array, by pair of members, then by error, then by its source.
SAME, DIFFERENT = 0, 1
RISK, TRAINING, LEFT_OUT = 0, 1, 2
SIGNAL, NOISE = 0, 1


def profiled_limit(scenario: LinearScenario) -> Limit:
    """Return the limiting metrics of ridge with a variance profile, random features, or both."""
    mixture, ridge = mixture_of(scenario.population), scenario.learner.ridge
    signal, noise = scenario.population.r**2, scenario.population.noise_variance
    train_power = float(mixture.train.shares @ mixture.train.variances @ mixture.energies)
    test_power = float(mixture.test.shares @ mixture.test.variances @ mixture.energies)
    is_shared = not scenario.has_own_features
    if ridge == math.inf:  # nothing is fitted
        errors = np.array([[[test_power, 0], [train_power, 1], [train_power, 1]]] * 2)
        stability, share, df, slack = 1.0, 1.0, 0.0, 1.0
        missed = test_power
    else:
        point, previous = _solve(mixture, scenario.ensemble.sampling.law(), ridge)
        errors = point.errors(is_shared)
        stability, share = point.stability(), point.effective_share()
        df, slack = point.mean_leverage()
        by_class = point.resolvent.missed_signal(mixture.test, share_features=False)
        missed = float(mixture.test.shares @ by_class)
        if ridge == 0:
            slack = slack if slack > 10 * LEAST_STABILITY else 0.0
            sizes = np.array([[test_power, 1], [train_power, 1], [train_power, 1]])
            errors[errors < 1e-28 * sizes] = 0  # what the stand-in for λ = 0 leaves behind
            missed *= missed > (1e-28 if previous is None else 1e-12) * test_power
            if previous is not None:
                errors, stability = _at_threshold(errors, previous.errors(is_shared), sizes), 0.0

    def of_ensemble(error: int, source: int) -> float:
        power = signal if source == SIGNAL else noise
        same, different = (float(errors[pair, error, source]) for pair in (SAME, DIFFERENT))
        return times(power, over_pairs(same, different, scenario.ensemble.bags))

    bias, variance = of_ensemble(RISK, SIGNAL), of_ensemble(RISK, NOISE)
    metrics = {
        "risk": bias + variance,
        "bias": bias,
        "variance": variance,
        "test_error": bias + variance + noise,
        "train_error": of_ensemble(TRAINING, SIGNAL) + of_ensemble(TRAINING, NOISE),
        "loo_error": of_ensemble(LEFT_OUT, SIGNAL) + of_ensemble(LEFT_OUT, NOISE),
    }
    same, different = (
        times(signal, float(each[SIGNAL])) + times(noise, float(each[NOISE]))
        for each in errors[:, RISK]
    )
    metrics |= sources(min(signal * missed, different), different, same)
    return Limit(metrics | df_and_gcv(metrics["train_error"], df, slack), stability, share)


class _Iterate:
    """One guess in Newton's search for each class of rows' susceptibility, and what it implies.

    `traces` is the guess of each training class's susceptibility χ. `neuron_traces` is that of g,
    the mean diagonal entry of ridge's inverse matrix on each class of random features. At the
    solution, the methods give the limiting errors and leverages.
    """

    def __init__(
        self, mixture: Mixture, law: WeightLaw, ridge: float, traces: Array, neuron_traces: Array
    ) -> None:
        self.mixture, self.law, self.ridge, self.traces = mixture, law, ridge, traces
        self.residual_factor = 1 / (1 + np.outer(traces, law.values))  # p, by class and weight
        self.effective_weight = self.residual_factor * law.values  # wp
        shares = mixture.train.shares
        kind = Resolvent if mixture.width is None else FeatureResolvent
        weights = shares * (self.effective_weight @ law.probabilities)  # u
        self.resolvent = kind(mixture, weights, ridge, neuron_traces)
        self.transfer = self.resolvent.transfer(mixture.train)
        self.same_feedback = shares * (self.effective_weight**2 @ law.probabilities)  # πU

    def newton_step(self) -> tuple[Array, Array, float]:
        """Improve the guess of each row class's susceptibility χ, by one step of Newton's method.

        Return the next χ, the next g, and a lower bound on the stability margin. g is the mean
        diagonal entry of ridge's inverse matrix (XᵀWX/n + λ)⁻¹ on each class of random features.

        The equation is χ = Φ(χ), where Φ is the susceptibility that a guess implies. With g
        eliminated, Φ has the Jacobian J = T diag(πE[w²p²]). Here π are the classes' shares of the
        rows, and T_ce is the variance that noise on class e causes in predictions on class c. The
        step lands on (I − J)⁻¹(Φ − Jχ). By Euler's identity Φ − Jχ = TπE[wp²] − λ ∂Φ/∂λ, and every
        term of that is positive.
        """
        remainder = self.mixture.train.shares * (
            (self.effective_weight * self.residual_factor) @ self.law.probabilities
        )
        source = self.transfer @ remainder + self.ridge * self.resolvent.ridge_response()
        traces, growth = self._amplify(
            self.transfer, self.same_feedback, np.column_stack([source, self.traces])
        ).T
        neuron_traces = self.resolvent.next_traces(remainder + self.same_feedback * traces)
        return traces, neuron_traces, 1 / float(np.abs(growth / self.traces).max())

    def errors(self, share_features: bool) -> Array:
        """Return the limiting errors due to a unit signal and to unit noise, of shape (2, 3, 2).

        The axes are the pair of members (`SAME`, `DIFFERENT`), the error (`RISK`, `TRAINING`,
        `LEFT_OUT`) and its source (`SIGNAL`, `NOISE`). `share_features` says whether different
        members have the same random features.
        """
        train, law = self.mixture.train, self.law
        outside = 1 - law.theta
        same = self.same_feedback, outside + self.residual_factor**2 @ law.probabilities
        different = (
            train.shares * (self.effective_weight @ law.probabilities) ** 2,
            (outside + self.residual_factor @ law.probabilities) ** 2,
        )
        return np.array([self._of_pair(*same, True), self._of_pair(*different, share_features)])

    def _of_pair(self, feedback: Array, residual_share: Array, share_features: bool) -> list[Array]:
        """Return the mean product of two members' errors: on test, training and left-out rows.

        An ensemble's errors are means of such products, and the two members may be the same one.
        Each result has a part for the signal and a part for the noise. Fitting a row of weight w
        shrinks its residual by p = 1 − h. For each class of training rows, `residual_share` is the
        mean product of the two members' p, and `feedback` that of their wp, times the class's share
        of the rows. `share_features` says whether the two have the same random features.
        """
        train, test, resolvent = self.mixture.train, self.mixture.test, self.resolvent
        transfer = self.transfer
        if not share_features:
            transfer = resolvent.transfer(train, share_features=False)
        to_test = test.shares @ resolvent.transfer(test, share_features=share_features)
        on_train = resolvent.missed_signal(train, share_features=share_features)
        on_test = resolvent.missed_signal(test, share_features=share_features)
        sources = np.column_stack([on_train, np.ones(len(train.shares))])
        on_new_rows = self._amplify(transfer, feedback, sources)
        risk = np.array([test.shares @ on_test, 0]) + (to_test * feedback) @ on_new_rows
        return [risk, (train.shares * residual_share) @ on_new_rows, train.shares @ on_new_rows]

    def mean_leverage(self) -> tuple[float, float]:
        """Return the mean leverage E[h] over all rows, and E[1 − h] without cancellation."""
        shares, law = self.mixture.train.shares, self.law
        leverage = (self.effective_weight * self.traces[:, None]) @ law.probabilities
        slack = (1 - law.theta) + self.residual_factor @ law.probabilities
        return float(shares @ leverage), float(shares @ slack)

    def stability(self) -> float:
        """Return the stability margin, 1 − x, where x measures how errors feed back into the fit.

        The error on each class of training rows acts as noise, and so adds to the error on every
        class. x is the spectral radius of that linear map from errors to added errors. The map is
        similar to a symmetric matrix, from which x is computed.
        """
        root = np.sqrt(self.same_feedback)
        return 1 - float(np.linalg.eigvalsh(root[:, None] * self.transfer * root)[-1])

    def effective_share(self) -> float:
        """Return E[h]²/E[h²] for the leverage h, which is the share of rows that carry the fit."""
        shares, leverage = self.mixture.train.shares, self.effective_weight * self.traces[:, None]
        leverage /= leverage.max()
        mean, square = (shares @ leverage**k @ self.law.probabilities for k in (1, 2))
        return float(mean**2 / square)

    def _amplify(self, transfer: Array, feedback: Array, sources: Array) -> Array:
        """Return each row class's total error R = `sources` + `transfer` diag(`feedback`) R.

        `sources` are the direct errors. The second term is what the errors on the training rows
        add, by acting as noise in the fit.

        In units of the susceptibilities χ the system is diagonally dominant by rows. Factorising
        its transpose then swaps none, and keeps each class's digits though χ may span forty orders
        of magnitude.
        """
        units = self.traces[:, None]
        system = np.eye(len(units)) - transfer * (feedback * self.traces) / units
        factor, pivots, _ = lapack.dgetrf(system.T, overwrite_a=True)
        return units * lapack.dgetrs(factor, pivots, sources / units, trans=1)[0]


def _solve(mixture: Mixture, law: WeightLaw, ridge: float) -> tuple[_Iterate, _Iterate | None]:
    """Find each class of rows' susceptibility, for the weights' `law` and the penalty `ridge`.

    Return the solution and None; or, at the threshold, Newton's last iterate and the one before.
    Each class of random features has an unknown too. The equations for both kinds are increasing
    and concave, so Newton's method on all of them descends from their values with no rows, and
    never overshoots.
    """
    train = mixture.train
    power = (mixture.slopes**2 * train.inputs + train.chaos) @ mixture.neurons.shares
    mean_weight = float(law.probabilities @ law.values)
    penalty = max(ridge, VANISHING_RIDGE * mean_weight * float(train.shares @ power))
    traces, previous = (mixture.width or mixture.gamma) * power / penalty, None
    neuron_traces = np.full(len(mixture.neurons.shares), 1 / penalty)
    for _ in range(MOST_STEPS):
        point = _Iterate(mixture, law, penalty, traces, neuron_traces)
        if (resolvent := point.resolvent).feature_margin < NARROW_FEATURE_MARGIN:
            # Where m = d = θn the limit depends on the path, so g may not lag behind χ.
            neuron_traces = resolvent.next_traces(resolvent.weights)
            if (neuron_traces < (1 - 1e-7) * resolvent.traces).any():
                continue
        traces, neuron_traces, stability = point.newton_step()
        if not (stability >= LEAST_STABILITY and (traces > 0).all()):
            if ridge == 0 and previous is not None and 0 < stability < LEAST_STABILITY:
                return point, previous
            break
        change = max(
            np.abs(traces / point.traces - 1).max(),
            np.abs(neuron_traces / resolvent.traces - 1).max() * min(resolvent.feature_margin, 1),
        )
        if change < 1e-12:
            return point, None
        if change < 1e-14 / stability:
            return _Iterate(mixture, law, penalty, traces, neuron_traces), None
        previous = point
    raise RunError(
        f"the fixed point did not converge at ridge {ridge:g}; "
        "at the threshold, use ridge: 0 or a larger penalty"
    )


def _at_threshold(last: Array, previous: Array, sizes: Array) -> Array:
    """Return the errors at the threshold, from their values at Newton's last two iterates.

    Each step halves the stability margin. So an error that doubles is infinite in the limit, and
    one that halves, or is negligible beside its usual size in `sizes`, is 0.
    """
    diverges = (last > 1.5 * previous) & (last > 1e-12 * sizes)
    vanishes = (last < previous / 1.5) | (last < 1e-12 * sizes)
    return np.select([diverges, vanishes], [math.inf, 0.0], last)
