"""Seconds per replicate on one core: bagrisk, two peers, and the floor.

Run it from the repository's root: python -m benchmarks.speed
"""

import warnings
from statistics import median

import numpy as np
from scipy.linalg import lstsq
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

import bagrisk
from bagrisk.execution import machine
from benchmarks.measure import median_and_range, seconds

N, THETA, BAGS = 400, 0.6, 50
GAMMAS = np.geomspace(0.1, 10, 9)
ROWS = round(THETA * N)
ROUNDS, OUR_REPS = 5, 100


def ours(sampling, seed):
    """The whole call, with eight responses, every metric and check."""
    settings = {"n": N, "gamma": GAMMAS, "theta": THETA, "bags": BAGS, "sampling": sampling}
    return seconds(bagrisk.simulate, reps=OUR_REPS, seed=seed, jobs=1, **settings) / OUR_REPS


def peer(fit, seed):
    """Draw the data and fit one response."""
    rng = np.random.default_rng(seed)
    for gamma in GAMMAS:
        x = rng.standard_normal((N, round(gamma * N)))
        beta = rng.standard_normal(x.shape[1]) / np.sqrt(x.shape[1])
        fit(x, x @ beta + rng.standard_normal(N), rng)


def scikit_learn(x, y, rng):
    member = LinearRegression(fit_intercept=False)
    BaggingRegressor(member, n_estimators=BAGS, max_samples=THETA, bootstrap=False).fit(x, y)


def gelsy_loop(x, y, rng):
    for _ in range(BAGS):
        rows = rng.permutation(N)[:ROWS]
        lstsq(x[rows], y[rows], lapack_driver="gelsy", check_finite=False)


def operation_count(n, d, bags):
    m = round(THETA * n)
    return n**2 * d + bags * m**3 / 3 if m <= d else bags * (m * d**2 + d**3 / 3)


def floor():
    count = sum(operation_count(N, round(gamma * N), BAGS) for gamma in GAMMAS)
    return count / machine.operations_per_second(2000)


def wide_against_narrow(seed):
    """The time at γ = 100 over that at γ = 2."""
    settings = {"n": N, "theta": THETA, "bags": BAGS, "reps": OUR_REPS, "seed": seed, "jobs": 1}
    wide, narrow = (seconds(bagrisk.simulate, gamma=gamma, **settings) for gamma in (100, 2))
    return wide / narrow


def main():
    warnings.simplefilter("ignore", bagrisk.Note)
    contenders = {
        "scikit-learn": lambda seed: seconds(peer, scikit_learn, seed),
        "gelsy loop": lambda seed: seconds(peer, gelsy_loop, seed),
        "bagrisk, subsample": lambda seed: ours("subsample", seed),
        "bagrisk, bernoulli": lambda seed: ours("bernoulli", seed),
        "floor": lambda seed: floor(),
    }
    with threadpool_limits(1):
        rounds = [{name: run(seed) for name, run in contenders.items()} for seed in range(ROUNDS)]
    print(f"{machine.description()}; medians of {ROUNDS} interleaved rounds")
    for name in contenders:
        ratios = [times["scikit-learn"] / times[name] for times in rounds]
        print(
            f"{name:20}{median(times[name] for times in rounds):8.3f} s  "
            f"{median_and_range(ratios, 1)} times scikit-learn"
        )
    ratios = [wide_against_narrow(seed) for seed in range(ROUNDS)]
    print(f"γ = 100 takes {median_and_range(ratios, 2)} times as long as γ = 2")


if __name__ == "__main__":
    main()
