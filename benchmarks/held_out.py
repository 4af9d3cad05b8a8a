"""Whether `fit` holds out what matters, and nothing else. Each table's target is `y`.

Run it from the repository's root:

    python -m benchmarks.held_out noise TRIES SEED
    python -m benchmarks.held_out independent TABLE...
    python -m benchmarks.held_out structured TABLE:COLUMN...
    python -m benchmarks.held_out intervals TABLE...

COLUMN names a table's subjects, or is `time` for one in order of time. `fit` is told neither.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from bagrisk.core.threads import one_thread
from bagrisk.execution import workers
from bagrisk.fit.candidates import Search
from bagrisk.fit.outcome import fit_table, folds_for
from bagrisk.fit.prediction import predict_table
from bagrisk.tables.sheets import Reading
from tests import made_up
from tests.fit.steps import has_skill, read


def fit(table):
    workers.LEAST_PARALLEL_OPERATIONS = np.inf
    with one_thread():
        data, flags = read(table)
        return fit_table(data, flags, Search(), folds_for(data, None))


def predict(model, table):
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "t.csv"), index=False)
        return predict_table(model, path, Reading(), None, ())


def noise(tries, seed):
    makers = {make.__name__: make for make in made_up.NO_SIGNAL}
    makers["rare_class, with a signal"] = partial(made_up.rare_class, signal=2.0)
    for name, make in makers.items():
        with ProcessPoolExecutor() as pool:
            claims = list(pool.map(partial(has_skill, make, seed), range(int(tries))))
        print(f"{name}: skill in {sum(claims)} of {tries} {np.flatnonzero(claims)[:5]}", flush=True)


def independent(*paths):
    """Each table whole, and with two of its columns of numbers, drawn at random."""
    for number, path in enumerate(map(Path, paths)):
        table = pd.read_csv(path)
        whole = read(table)[0]
        two = np.random.default_rng(number).permutation(whole.columns)[:2].tolist()
        found = [data.held_out for data in (whole, read(table, features=two)[0])]
        names = [one and f"{one.partition.name} ({one.leak.ratio:.2f})" for one in found]
        print(f"{path.stem}: {names[0]}; with {two}: {names[1]}", flush=True)


def splits(table, column):
    """Five folds of subjects; or three starts, each tested on the next tenth of the rows."""
    if column == "time":
        ends = [round(len(table) * share) for share in (0.7, 0.8, 0.9)]
        return [(table[:end], table[end : end + end // 10]) for end in ends]
    subjects = pd.factorize(table[column])[0]
    fold_of = (np.random.default_rng(0).permutation(subjects.max() + 1) % 5)[subjects]
    return [(table[fold_of != fold], table[fold_of == fold]) for fold in range(5)]


def structured(*pairs):
    for path, _, column in (pair.rpartition(":") for pair in pairs):
        found, held = [], []
        for train, test in splits(pd.read_csv(path), column):
            outcome = fit(train)
            headline, error = outcome.headline, predict(outcome.model, test).errors()["error"]
            found.append(
                [headline.cv_error, headline.cv_error_se, headline.cv_error_by_rows, error]
            )
            held.append(outcome.summary["held_out"][0])
        ours, se, by_rows, error = np.mean(found, axis=0)
        print(
            f"{Path(path).stem}: {held}; headline {ours:.4g} ± {se:.2g}, true {error:.4g}; "
            f"ratio {ours / error:.2f}, {abs(ours - error) / se:.1f} s.e.; "
            f"by rows {by_rows / error:.2f}",
            flush=True,
        )


def intervals(*paths):
    """The coverage in each fifth of the predictions, over five random folds."""
    for path in map(Path, paths):
        table = pd.read_csv(path).sample(frac=1, random_state=0)
        parts = []
        for train, test in splits(table.assign(row=range(len(table))), "row"):
            found = predict(fit(train.drop(columns="row")).model, test)
            parts.append(found.table.assign(y=found.observed))
        rows = pd.concat(parts)
        covered = rows["y"].between(rows["lower"], rows["upper"])
        fifths = covered.groupby(pd.qcut(rows["prediction"], 5).to_numpy()).mean()
        print(f"{path.stem}: {fifths.round(2).tolist()}", flush=True)


if __name__ == "__main__":
    commands = [noise, independent, structured, intervals]
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
