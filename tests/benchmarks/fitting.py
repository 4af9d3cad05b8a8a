"""`fit` on real tables: whether its headline and its intervals are honest, and how fast it is.

Run it from the repository's root on tables whose target is `y`:

    python -m tests.benchmarks.fitting accuracy REPEATS TABLE...
    python -m tests.benchmarks.fitting columns TABLE...
    python -m tests.benchmarks.fitting noise
    python -m tests.benchmarks.fitting speed TABLE...
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bagrisk import BaggedRidge, BaggedRidgeCV
from bagrisk.applied.candidates import Search
from bagrisk.applied.data import Rows, TrainingData, read_training_data
from bagrisk.applied.encoding import Encoding
from bagrisk.applied.groups import Groups, find_groups
from bagrisk.applied.outcome import fit_table
from bagrisk.applied.roles import ColumnFlags
from tests.benchmarks.measure import command, median_and_range, seconds

FLAGS = ColumnFlags(["y"], missing="median")
FOLDS, NOISE_TRIES = 10, 100
PENALTIES = np.geomspace(1e-8, 1e8, 161)


def held_out(data, train, test):
    """Fit some rows as the command would. Return the headline, and what the others show."""
    rows, (values, observed) = data.rows.subset(train), (data.rows.values, data.rows.response)
    part = replace(data, rows=rows, lines=[], identifiers={})
    outcome = fit_table(part, FLAGS, Search(), 5, jobs=1)
    misses = observed[test] - outcome.model.predict(values[test])
    encode = Encoding.learn(rows.values, rows.class_counts).features
    peers = RidgeCV(PENALTIES), make_pipeline(StandardScaler(), RidgeCV(PENALTIES))
    raw, scaled = (
        observed[test] - peer.fit(encode(rows.values), rows.response).predict(encode(values[test]))
        for peer in peers
    )
    headline = np.full(len(test), outcome.headline.cv_error)
    covered = np.abs(misses) <= outcome.model.interval_radius
    return np.c_[headline, misses**2, covered, raw**2, scaled**2]


def accuracy(repeats, *tables):
    print("table, size, headline, held out, ratio, coverage, RidgeCV raw, scaled, ours / better")
    for path in map(Path, tables):
        (data,) = read_training_data(path, FLAGS)
        groups, parts = data.rows.groups, []
        for repeat in range(int(repeats)):
            fold_of = (np.random.default_rng(repeat).permutation(groups.count) % FOLDS)[
                groups.labels
            ]
            for held in (fold_of == fold for fold in range(FOLDS)):
                parts.append(held_out(data, np.flatnonzero(~held), np.flatnonzero(held)))
        headline, error, covered, raw, scaled = np.vstack(parts).mean(axis=0)
        print(
            f"{path.stem}, {data.rows.values.shape}, {headline:.4g}, {error:.4g}, "
            f"{headline / error:.2f}, {covered:.0%}, {raw:.4g}, {scaled:.4g}, "
            f"{error / min(raw, scaled):.3f}",
            flush=True,
        )


def columns(*tables):
    """The held-out error with column shares in the search, over that without."""
    for path in map(Path, tables):
        (data,) = read_training_data(path, FLAGS)
        rows = data.rows
        x, y = Encoding.learn(rows.values, rows.class_counts).features(rows.values), rows.response
        errors, folds = [], GroupKFold(5, shuffle=True, random_state=0)
        for shares in ([1], [0.1, 0.3, 1]):
            model = BaggedRidgeCV(column_share=shares)
            predicted = cross_val_predict(model, x, y, groups=rows.groups.labels, cv=folds)
            errors.append(np.mean((y - predicted) ** 2))
        print(f"{path.stem}: {errors[1] / errors[0]:.3f}", flush=True)


def claims_skill(x, y, start):
    rows = Rows(x, y, find_groups(x, x, y, start))
    data = TrainingData(rows, "y", list(map(str, range(x.shape[1]))))
    return fit_table(data, FLAGS, Search(), 5, jobs=1).headline.has_skill


def noise():
    """Replicates have no label. Batches have one, as a dropped column gives."""
    rng, claimed = np.random.default_rng(0), {"replicates": 0, "batches": 0}
    for _ in range(NOISE_TRIES):
        samples, scans = rng.integers(12, 25), rng.integers(2, 11)
        of_row = np.arange(samples).repeat(scans)
        spectra = rng.standard_normal((samples, 120)).cumsum(axis=1)
        scatter = rng.choice([0.02, 0.2, 0.6]) * rng.standard_normal((len(of_row), 120)).cumsum(1)
        y = rng.standard_normal(samples).round(2)[of_row]
        x = spectra[of_row] + scatter
        claimed["replicates"] += claims_skill(x, y, Groups.singles(len(y)))
        own = 0.3 * rng.standard_normal(len(y))
        claimed["batches"] += claims_skill(x, y + own, Groups.of(of_row))
    print(f"skill claimed, of {NOISE_TRIES} tries: {claimed}")


def speed(*tables):
    for path in map(Path, tables):
        (data,) = read_training_data(path, FLAGS)
        x, y = data.rows.values, data.rows.response
        size = round(0.6 * len(y))
        peer = BaggingRegressor(LinearRegression(), 50, max_samples=size, bootstrap=False)
        ours = BaggedRidge(theta=0.6, bags=50)
        ratios = [seconds(peer.fit, x, y) / seconds(ours.fit, x, y) for _ in range(11)]
        print(f"{path.stem}: 50 bags, {median_and_range(ratios, 0)} times scikit-learn")
    for n, d in [(200, 20_000), (100_000, 50)]:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((n, d))
        y = x @ rng.standard_normal(d) / np.sqrt(d) + rng.standard_normal(n)
        with TemporaryDirectory() as folder:
            header = ",".join(["y", *(f"x{j}" for j in range(d))])
            np.savetxt(f"{folder}/t.csv", np.c_[y, x], delimiter=",", header=header, comments="")
            time, memory = command("fit t.csv --target y", folder)
        print(f"{n} × {d}: {time:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"accuracy": accuracy, "columns": columns, "noise": noise, "speed": speed}[sys.argv[1]](
            *sys.argv[2:]
        )
