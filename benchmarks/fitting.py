"""`fit` on real tables: whether its headline and its intervals are honest, and how fast it is.

Run it from the repository's root on tables whose target is `y`:

    python -m benchmarks.fitting accuracy REPEATS TABLE...
    python -m benchmarks.fitting columns TABLE...
    python -m benchmarks.fitting speed TABLE...
    python -m benchmarks.fitting tall TABLE [FLAG...]
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bagrisk import BaggedRidge, BaggedRidgeCV
from bagrisk.fit.candidates import Search
from bagrisk.fit.outcome import fit_table
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data
from benchmarks.measure import command, median_and_range, seconds

# The outer folds here are drawn at random, so the order of the rows is to play no part.
FLAGS = ColumnFlags(["y"], missing="median", time="none")
FOLDS = 10
PENALTIES = np.geomspace(1e-8, 1e8, 161)


def held_out(data, train, test):
    """Fit some rows as the command would. Return the headline, and what the others show."""
    rows, (values, observed) = data.rows.subset(train), (data.rows.values, data.rows.response)
    part = replace(data, rows=rows, lines=[], identifiers={}, group_names=[])
    outcome = fit_table(part, FLAGS, Search(), 5, jobs=1)
    predicted = outcome.model.predict(values[test])
    misses = observed[test] - predicted
    encode = Encoding.learn(rows.values, rows.class_counts).features
    peers = RidgeCV(PENALTIES), make_pipeline(StandardScaler(), RidgeCV(PENALTIES))
    raw, scaled = (
        observed[test] - peer.fit(encode(rows.values), rows.response).predict(encode(values[test]))
        for peer in peers
    )
    headline = np.full(len(test), outcome.headline.cv_error)
    covered = np.abs(misses) <= outcome.model.radii(predicted)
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


def tall(table, *flags):
    """The whole default command on one core, against `RidgeCV` with 21 penalties."""
    text = pd.read_csv(table, keep_default_na=False)
    x, y = pd.get_dummies(text.drop(columns="y"), dtype=float).to_numpy(), text["y"].to_numpy()
    ratios = []
    for _ in range(3):
        peer = seconds(make_pipeline(StandardScaler(), RidgeCV(PENALTIES[::8])).fit, x, y)
        with TemporaryDirectory() as folder:
            line = f"fit {Path(table).resolve()} --target y --jobs 1 {' '.join(flags)}"
            ours = command(line, folder)[0]
        print(f"{x.shape}: RidgeCV {peer:.2f} s, bagrisk {ours:.1f} s", flush=True)
        ratios.append(ours / peer)
    print(f"{median_and_range(ratios, 1)} times RidgeCV")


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
        {"accuracy": accuracy, "columns": columns, "tall": tall, "speed": speed}[sys.argv[1]](
            *sys.argv[2:]
        )
