"""Members with their own columns: verdicts to 2%, the theory's speed, and the simulator's.

Run it from the repository's root: python -m benchmarks.columns verdicts | curves | speed
"""

import sys
from statistics import median

import numpy as np
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

import bagrisk
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS
from bagrisk.execution import machine
from benchmarks.measure import median_and_range, seconds
from benchmarks.speed import BAGS, GAMMAS, ROWS, THETA, N, peer

SHARE, ROUNDS, OUR_REPS = 0.5, 3, 16
TWO_BLOCKS = {"eigenvalues": [4, 0.5]}


def verdicts():
    cases = [
        {"gamma": [0.4, 3], "covariance": TWO_BLOCKS, "column_sampling": list(COLUMN_SAMPLINGS)},
        {"gamma": 0.5, "covariance": {"ar1": 0.8}},
        {"gamma": 0.5, "covariance": TWO_BLOCKS, "signal": {"energy": [0.9, 0.1]}},
        {
            "gamma": 1.5,
            "width": 0.3,
            "feature_draw": "independent",
            "column_share": 1,
            "test_n": 200,
        },
    ]
    spec = {"sampling": "subsample", "theta": THETA, "column_share": SHARE, "bags": 3, "r": 2}
    table = bagrisk.compare(spec | {"cases": cases}, within=0.02)
    names = ["gamma", "covariance", "signal", "column_sampling", "feature_draw"]
    print(table[[*names, "theory", "limit", "limit_se", "sizes", "verdict", "reason"]].to_string())


def curves():
    settings = {"gamma": np.geomspace(0.1, 10, 100), "theta": THETA, "column_share": SHARE}
    bagrisk.theory()  # the first call pays for the imports
    forms = [{"column_sampling": name, "covariance": TWO_BLOCKS} for name in COLUMN_SAMPLINGS]
    for form in [*forms, {"covariance": {"ar1": 0.8}}]:
        print(f"{seconds(bagrisk.theory, bags=4, r=2, **settings, **form):6.2f} s  {form}")
    time = seconds(bagrisk.theory, gamma=2, bags=10, theta="best", ridge="best")
    print(f"{time:6.2f} s  theta: best with ridge: best")


def scikit_learn(x, y, rng):
    options = {"max_samples": THETA, "max_features": SHARE, "bootstrap": False}
    BaggingRegressor(LinearRegression(fit_intercept=False), BAGS, **options).fit(x, y)


def ours(seed):
    settings = {"n": N, "gamma": GAMMAS, "theta": THETA, "bags": BAGS, "column_share": SHARE}
    options = {"sampling": "subsample", "reps": OUR_REPS, "seed": seed, "jobs": 1}
    return seconds(bagrisk.simulate, **settings, **options) / OUR_REPS


def floor():
    """Each member's own Gram matrix and its factor, at the speed of a large matrix product."""
    shapes = [sorted([ROWS, round(SHARE * gamma * N)]) for gamma in GAMMAS]
    count = BAGS * sum(short**2 * long + short**3 / 3 for short, long in shapes)
    return count / machine.operations_per_second(2000)


def speed():
    with threadpool_limits(1):
        rounds = [(seconds(peer, scikit_learn, i), ours(i), floor()) for i in range(ROUNDS)]
    for index, name in enumerate(["scikit-learn", "bagrisk", "floor"]):
        ratios = [times[0] / times[index] for times in rounds]
        time = median(times[index] for times in rounds)
        print(f"{name:14}{time:7.2f} s  {median_and_range(ratios, 1)} times scikit-learn")


if __name__ == "__main__":
    {"verdicts": verdicts, "curves": curves, "speed": speed}[sys.argv[1]]()
