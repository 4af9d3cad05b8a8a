"""The line in 1/n, on made-up numbers whose truth is known."""

import numpy as np
from pytest import approx

from bagrisk.verdicts.in_limit import fit_line, plan_reps

SIZES = (50, 100, 200)
DEVIATIONS = [0.08, 0.056, 0.04]


def line(rng, reps, limit=1.0, slope=2.0, bend=0.0):
    means = [limit + slope / n + bend / n**2 for n in SIZES]
    return fit_line(SIZES, list(map(rng.normal, means, DEVIATIONS, reps)))


def test_it_is_weighted_least_squares():
    found = line(np.random.default_rng(0), [300, 200, 100])
    weights = 1 / np.array(found.errors)
    (slope, intercept), covariance = np.polyfit(
        1 / np.array(SIZES), found.means, 1, w=weights, cov="unscaled"
    )
    assert (found.slope, found.intercept) == approx((slope, intercept))
    assert (found.slope_se, found.intercept_se) == approx(np.sqrt(covariance.diagonal()))


def test_planned_replicates_resolve_the_share_and_keep_the_promise():
    rng, reps = np.random.default_rng(0), plan_reps(DEVIATIONS, [1, 3, 12], 0.02, 0.04**2, 1)
    lines = [line(rng, reps, bend=4.0) for _ in range(400)]
    resolved = [one for one in lines if one.resolves(0.02, 1)]
    assert len(resolved) > 300
    assert not [one for one in resolved if abs(one.intercept - 1) > one.tolerance(0.02, 1)]
    for factor in (0.98, 1.02):
        passed = [abs(one.intercept / factor - 1) <= one.tolerance(0.02, 1) for one in resolved]
        assert np.mean(passed) < 0.02
    assert not line(rng, [count // 3 for count in reps]).resolves(0.02, 1)


def test_a_large_slope_or_a_bend_sends_the_sizes_up():
    rng, reps = np.random.default_rng(0), [4000] * 3
    assert not line(rng, reps).is_too_curved(0.02)
    assert line(rng, reps, slope=4).is_too_curved(0.02)
    assert line(rng, reps, slope=-7, bend=280).is_too_curved(0.02)  # level from end to end


def test_values_without_scatter():
    found = fit_line(SIZES, [np.full(30, 1 + 1 / n) for n in SIZES])
    assert (found.intercept, found.slope, found.resolves(0.02, 1)) == (approx(1), approx(1), True)
