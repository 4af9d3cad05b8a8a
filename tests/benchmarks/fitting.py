"""`fit` on real tables: its accuracy, its speed, and its memory on large made-up ones.

Run it from the repository's root on tables whose target is `y`:
python -m tests.benchmarks.fitting TABLE...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import RepeatedKFold
from threadpoolctl import threadpool_limits

from bagrisk import BaggedRidge, BaggedRidgeCV
from bagrisk.applied.candidates import Search
from bagrisk.applied.data import TrainingData, read_training_data
from bagrisk.applied.outcome import fit_table
from tests.benchmarks.measure import command, median_and_range, seconds

NOISE_TARGETS = 20


def headline(x, y, seed=0):
    data = TrainingData("y", list(map(str, range(x.shape[1]))), [], x, y)
    return fit_table(data, Search(seed=seed), 5, lambda share: None).errors


def held_out_error(model, x, y):
    splits = RepeatedKFold(n_splits=10, n_repeats=5, random_state=0).split(x)
    misses = [y[test] - model.fit(x[train], y[train]).predict(x[test]) for train, test in splits]
    return np.mean(np.concatenate(misses) ** 2)


def real_table(path):
    data = read_training_data(path, "y")
    x, y = data.features, data.response
    outer = held_out_error(BaggedRidgeCV(), x, y)
    ridge = held_out_error(RidgeCV(alphas=np.geomspace(1e-8, 1e6, 141)), x, y)
    claims = [headline(x, y, seed)["cv_error"] for seed in range(10)]
    print(
        f"{path.stem} {x.shape}: outer {outer:.4g}, RidgeCV {ridge:.4g}, headline {claims[0]:.4g}"
    )
    print(
        f"  headline/outer over ten seeds: {min(claims) / outer:.2f} to {max(claims) / outer:.2f}"
    )
    noise = np.random.default_rng(0).standard_normal((NOISE_TARGETS, len(y)))
    claimed = sum(headline(x, z)["has_skill"] for z in noise)
    print(f"  skill claimed on {claimed} of {NOISE_TARGETS} noise targets")
    peer = BaggingRegressor(
        LinearRegression(), 50, max_samples=round(0.6 * len(y)), bootstrap=False
    )
    ours = BaggedRidge(theta=0.6, bags=50)
    ratios = [seconds(peer.fit, x, y) / seconds(ours.fit, x, y) for _ in range(11)]
    print(f"  50 bags: {median_and_range(ratios, 0)} times scikit-learn")


def large_table(n, d):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n, d))
    y = x @ rng.standard_normal(d) / np.sqrt(d) + rng.standard_normal(n)
    with TemporaryDirectory() as folder:
        header = ",".join(["y", *(f"x{j}" for j in range(d))])
        np.savetxt(f"{folder}/large.csv", np.c_[y, x], delimiter=",", header=header, comments="")
        time, memory = command("fit large.csv --target y", folder)
    print(f"{n} × {d}: {time:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        for table in sys.argv[1:]:
            real_table(Path(table))
    large_table(200, 20_000)
    large_table(100_000, 50)
