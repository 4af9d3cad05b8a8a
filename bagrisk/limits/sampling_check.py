"""Whether a user's sampling does what the theory assumes, as measured on some of its draws.

The theory assumes that every member's weights follow the stated law, and that one member's weights
say nothing of another's. Both are tested on h = w/(w + s), for a weight w and a few scales s: the
limits depend on the weights only through such leverages. A sketch has the eigenvalues of SᵀS.
"""

import math
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Refusal
from bagrisk.ensembles.samplings import Sampling
from bagrisk.ensembles.user_sampling import UserSampling
from bagrisk.scenario import Scenario

MEMBERS, MOST_ROWS = 48, 100_000
SKETCHES, MOST_SKETCHED_ROWS = 12, 200
SCALES = np.array([1e-6, 0.1, 1, 10])  # as shares of the mean positive weight
Z = 6  # standard errors


def why_sampling_has_no_theory(scenario: Scenario) -> Refusal | None:
    """Return why a user's sampling breaks the theory's assumptions, as tested on some draws.

    Return None if it passes the tests, or if the sampling is a built-in one.
    """
    sampling, population = scenario.ensemble.sampling, scenario.population
    if not isinstance(sampling, UserSampling):
        return None
    n = min(population.n, MOST_SKETCHED_ROWS if sampling.mixes_rows else MOST_ROWS)
    against_law, against_independence = _faults(sampling, n)
    # One member may favour any rows, if all rows are alike.
    if scenario.ensemble.bags == 1 and population.law.has_exchangeable_rows:
        against_independence = ""
    if fault := against_law or against_independence:
        return Refusal("sampling", f"our theory does not hold for {sampling.code}: {fault}")
    return None


@lru_cache(maxsize=256)
def _faults(sampling: UserSampling, n: int) -> tuple[str, str]:
    """Test draws of a user's sampling on n rows against its law, and for independence.

    Return the fault that each test finds, in words, or "" for none. Raise an error if the same
    seed gives different draws.
    """
    rng, count = np.random.default_rng(0), SKETCHES if sampling.mixes_rows else MEMBERS
    draws = [sampling.draw(rng, n) for _ in range(count)]
    rng = np.random.default_rng(0)
    if not all(np.array_equal(sampling.draw(rng, n), drawn) for drawn in draws[:4]):
        raise sampling.code.error(
            "it draws other weights from the same seed, so no result would repeat; "
            "let it keep no state, and draw with its argument rng"
        )
    if sampling.mixes_rows:
        squares = np.array([sketch.T @ sketch for sketch in draws])
        weights = np.maximum(np.linalg.eigvalsh(squares), 0.0)
        patterns = (squares - weights.mean(axis=1)[:, None, None] * np.eye(n)).reshape(count, -1)
    else:
        weights = np.array(draws)
        patterns = weights / (weights + _mean_weight(sampling))
        patterns -= patterns.mean(axis=1, keepdims=True)
    return _against_law(sampling, weights), _against_independence(patterns, n)


def _mean_weight(sampling: Sampling) -> float:
    law = sampling.law()
    return float(law.probabilities @ law.values) / law.theta


def _against_law(sampling: Sampling, weights: Array) -> str:
    """Return, in words, how the drawn `weights` depart from the sampling's law, or "" if not.

    `weights` has a row for each member. Rounding is allowed to move a mean by a few rows in n.
    """
    law, (count, n) = sampling.law(), weights.shape
    for scale in SCALES * _mean_weight(sampling):
        leverages = law.values / (law.values + scale)
        expected = float(law.probabilities @ leverages)
        deviation = math.sqrt(max(law.probabilities @ leverages**2 - expected**2, 0.0) / n)
        means = (weights / (weights + scale)).mean(axis=1)
        rounding, scatter = 2 * leverages.max() / n, max(deviation, float(means.std()))
        if abs(means.mean() - expected) > Z * scatter / math.sqrt(count) + rounding:
            return (
                f"its draws do not follow its law (a share {np.mean(weights > 1e-9 * scale):.3g} "
                f"of the weights are positive and their mean is {weights.mean():.3g}, where the "
                f"law has {law.theta:.3g} and {law.probabilities @ law.values:.3g})"
            )
        if means.std() > 3 * deviation + rounding:
            return "its members' weights do not all follow one law"
    return ""


def _against_independence(patterns: Array, n: int) -> str:
    """Return, in words, how the members' weights depend on each other, or "" if they do not.

    Each row of `patterns` is one member's centred weights. The correlation of two independent
    members is of the order 1/√n.
    """
    lengths = np.linalg.norm(patterns, axis=1)
    directions = patterns[lengths > 1e-9] / lengths[lengths > 1e-9, None]
    if len(directions) < 2:  # all rows have the same weight
        return ""
    correlations = (directions @ directions.T)[np.triu_indices(len(directions), 1)]
    mean, spread = float(correlations.mean()), float(correlations.std())
    if mean > 0.01 + Z / math.sqrt(n * len(correlations)):
        return f"its members favour the same rows (their weights have the correlation {mean:.2g})"
    if spread > max(3 / math.sqrt(n), 0.05):
        return "its members take rows in large blocks, so that their overlaps vary"
    return ""
