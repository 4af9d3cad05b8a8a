"""Other losses: the theory's convergence and speed, verdicts to 3%, and the solvers' speed.

Run it from the repository's root: python -m benchmarks.losses sweep | verdicts | speed
"""

import sys
from statistics import median

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Lasso, LogisticRegression
from threadpoolctl import threadpool_limits

import bagrisk
from bagrisk.limits.theories import limit_of
from benchmarks.measure import median_and_range, seconds
from tests.random_problems import random_scenario

N, GAMMAS, THETA, BAGS, R, SPARSE = 400, (0.1, 0.3, 1, 3), 0.6, 50, 2, 0.1
LASSO, RIDGE, ROUNDS, OUR_REPS = 0.5, 0.02, 5, 30
LABELS = {"loss": "logistic", "response": "logistic"}


def sweep(count=2000):
    times = []
    for number in range(count):
        case = random_scenario(np.random.default_rng([2, number]))
        try:
            times.append(1000 * seconds(limit_of, case))
        except bagrisk.RunError:
            print(number, case)
    print(f"{len(times)} of {count} converge; milliseconds: {median_and_range(times, 1)}")


def verdicts():
    sides = {"gamma": [0.3, 1.2], "sampling": ["subsample", "multinomial"]}
    everything = {
        "gamma": 1,
        "sampling": "multinomial",
        "loss": "huber",
        "noise": {"student": 3},
        "ridge": 0.05,
        "lasso": 0.3,
        "column_share": 0.7,
        "covariance": {"eigenvalues": [2, 0.5]},
        "signal": {"sparse": 0.25},
        "judge": ["risk", "norm2", "support"],
    }
    cases = [
        sides | {"loss": "huber", "noise": {"student": 2}, "ridge": 0.1},
        sides | {"lasso": 0.5, "signal": {"sparse": 0.25}},
        sides | LABELS | {"ridge": 0.05, "judge": ["risk", "error_rate", "log_loss"]},
        everything,
    ]
    table = bagrisk.compare({"theta": THETA, "bags": 3, "r": R, "cases": cases}, within=0.03)
    names = ["loss", "lasso", "gamma", "sampling", "metric", "theory", "limit", "limit_se"]
    print(table[[*names, "finite_size", "sizes", "verdict", "reason"]].to_string())


def scikit_learn(name, seed):
    """The fits alone: drawing the data and the bags is not timed."""
    rng, rows, total = np.random.default_rng(seed), round(THETA * N), 0.0
    for d in (round(gamma * N) for gamma in GAMMAS):
        x, used = rng.standard_normal((N, d)), round(SPARSE * d)
        scores = x[:, :used] @ rng.standard_normal(used) * R / used**0.5
        options = {"fit_intercept": False, "tol": 1e-8, "max_iter": 100_000}
        if name == "lasso":
            model = Lasso(LASSO / d**0.5 * N / rows, **options)
            y = scores + rng.standard_normal(N)
        else:
            model = LogisticRegression(C=1 / (N * RIDGE), **options)
            y = rng.random(N) < expit(scores)
        for bag in (rng.permutation(N)[:rows] for _ in range(BAGS)):
            total += seconds(model.fit, x[bag], y[bag])
    return total


def ours(name, seed):
    """Whole replicates, with their draws and their metrics."""
    spec = {"n": N, "gamma": GAMMAS, "sampling": "subsample", "theta": THETA, "bags": BAGS, "r": R}
    spec |= {"lasso": LASSO} if name == "lasso" else LABELS | {"ridge": RIDGE}
    options = {"signal": {"sparse": SPARSE}, "reps": OUR_REPS, "seed": seed, "jobs": 1}
    return seconds(bagrisk.simulate, spec, **options) / OUR_REPS


def speed():
    bagrisk.theory()  # the first call pays for the imports
    for name in ("lasso", "logistic"):
        rounds = [(scikit_learn(name, seed), ours(name, seed)) for seed in range(ROUNDS)]
        theirs, own = (median(times) for times in zip(*rounds, strict=True))
        ratios = median_and_range([a / b for a, b in rounds], 1)
        print(f"{name}: scikit-learn {theirs:.2f} s, bagrisk {own:.2f} s, {ratios} times")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"sweep": sweep, "verdicts": verdicts, "speed": speed}[sys.argv[1]]()
