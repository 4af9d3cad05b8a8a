"""The theory of a real table: how accurate it is, how fast, and how it scales.

Run it from the repository's root, on tables whose target is `y`:

    python -m benchmarks.tables accuracy SETTINGS SEED TABLE...
    python -m benchmarks.tables losses SETTINGS SEED TABLE...
    python -m benchmarks.tables tuned TABLE...
    python -m benchmarks.tables speed
    python -m benchmarks.tables scaling
"""

import sys
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import ShuffleSplit, cross_val_score, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagrisk
from bagrisk.commands import plan as plans
from bagrisk.core.threads import one_thread
from bagrisk.execution import workers
from bagrisk.execution.runner import Runner
from bagrisk.learners.losses import LOGISTIC, SQUARED, Huber
from bagrisk.limits.theories import limit_of, theory_of
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.kernels import Rbf
from bagrisk.study.real_tables import RawTable, prepared
from benchmarks.measure import median_and_range, seconds
from tests.scenarios import on_table, study_of

WANTED_ERROR, MOST_REPS = 0.004, 3000
WITHIN = 0.04  # which leaves a standard error under 1%
LINEAR_ROWS, KERNEL_ROWS = 3000, 700


@cache
def read(path):
    table = pd.read_csv(path).dropna()
    y = table.pop("y")
    y = np.where(y == y.max(), 1.0, -1.0) if y.nunique() == 2 else y.to_numpy(float)
    return RawTable(pd.get_dummies(table, dtype=float).to_numpy(float), y)


def setting(seed, paths, with_losses, number):
    rng = np.random.default_rng([int(seed), number])
    raw = read(path := paths[number % len(paths)])
    kernel = Rbf(float(np.exp(rng.uniform(-1.2, 0.7)))) if rng.random() < 0.35 else None
    data = prepared(raw, {"rows": KERNEL_ROWS if kernel else LINEAR_ROWS}, number)
    n = round(np.exp(rng.uniform(np.log(30), np.log(min(400, 0.7 * data.rows)))))
    sampling = rng.choice(["none", "subsample", "bernoulli", "multinomial"])
    loss = SQUARED
    if with_losses:
        loss = LOGISTIC if data.has_labels else Huber(float(data.y.array.std()) / 2)
    found = on_table(
        data,
        n,
        kernel=kernel,
        sampling=sampling,
        theta=rng.uniform(0.3, 0.8),
        bags=1 if sampling == "none" else rng.choice([1, 4]),
        ridge=10 ** rng.uniform(-3 if with_losses else -6, 0),
        loss=loss,
    )
    return Path(path).name, found


def simulated(found):
    """The mean, and its relative error."""
    trial, values = Trial(found, None, 0, draws=1), []
    while len(values) < 100 or (np.std(values) / np.mean(values)) ** 2 > WANTED_ERROR**2 * len(
        values
    ):
        if len(values) >= MOST_REPS:
            break
        new = range(len(values), len(values) + 100)
        values += [run_replicate([trial], i)[0, MEASURED.index(found.main_metric)] for i in new]
    return np.mean(values), np.std(values) / np.mean(values) / len(values) ** 0.5


def one_setting(*given):
    name, found = setting(*given)
    with one_thread():
        limit = limit_of(found.at_size())
        row = {"table": name, "n": found.population.n, "ridge": found.learner.ridge}
        row |= {"kernel": bool(found.population.kernel), "theta": found.ensemble.theta}
        row |= {"bags": found.ensemble.bags, "metric": found.main_metric, **limit.diagnostics}
        if limit.refusal or theory_of(found).why_withheld(found):
            return row
        mean, row["error"] = simulated(found)
        row["gap"] = limit.metrics[found.main_metric] / mean - 1
        if found.learner.loss == SQUARED:
            gaussian = limit_of(replace(found.at_size(), equivalent="gaussian"))
            row["gaussian_gap"] = gaussian.metrics["test_error"] / mean - 1
    return row


def accuracy(count, seed, *paths, with_losses=False):
    with ProcessPoolExecutor() as pool:
        rows = pool.map(partial(one_setting, seed, paths, with_losses), range(int(count)))
        table = pd.DataFrame(rows)
    for metric, rows in table.groupby("metric"):
        print(f"{metric}: given in {rows['gap'].count()} of {len(rows)}")
        for name, gaps in rows.filter(like="gap").abs().items():
            median, most, worst = gaps.quantile([0.5, 0.95, 1])
            print(f"  {name}: median {median:.1%}, 95% {most:.1%}, worst {worst:.1%}")
    print(table.loc[table["gap"].abs().nlargest(10).index].to_string(float_format="{:.3g}".format))


def losses(*arguments):
    accuracy(*arguments, with_losses=True)


def tuned(*paths, sizes=(25, 80, 250), reps=100):
    """`ridge: loo` beside StandardScaler and RidgeCV, on splits that the two do not share."""
    pipeline = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-4, 1e6, 41)))
    rows = []
    for path in paths:
        x, y = (part[:LINEAR_ROWS] for part in read(path)[:2])
        for n in (n for n in sizes if n <= 0.8 * len(y)):
            spec = {"data": (x, y), "n": n, "ridge": "loo", "sampling": "none", "reps": reps}
            start = perf_counter()
            ours = bagrisk.replicates(spec, groups="none", jobs=1)["test_error"]
            middle, folds = perf_counter(), ShuffleSplit(reps, train_size=n, random_state=0)
            theirs = -cross_val_score(pipeline, x, y, cv=folds, scoring="neg_mean_squared_error")
            error = np.hypot(ours.sem(), pd.Series(theirs).sem())
            row = {"table": Path(path).name, "n": n, "ours": ours.mean(), "theirs": theirs.mean()}
            row |= {"z": (ours.mean() - theirs.mean()) / error}
            rows.append(row | {"speed": (perf_counter() - middle) / (middle - start)})
    print(pd.DataFrame(rows).to_string(float_format="{:.3g}".format))


def speed():
    """The peer is timed on two splits of each size, and scaled to the number that size needs."""
    workers.LEAST_PARALLEL_OPERATIONS = np.inf
    sizes = np.geomspace(20, 2000, 20).round().astype(int).tolist()
    spec = {
        "data": {"name": "digits", "standardize": "table"},
        "n": sizes,
        "ridge": 0.1,
        "bags": 50,
        "sampling": "multinomial",
    }
    (case,) = study_of(spec, n=20).cases
    x, y = case.population.data.x.array, case.population.data.y.array

    def simulate(**settings):
        """The relative standard errors. The table is made as the command makes it."""
        plans.simulate(plan := plans.Plan(study_of(spec, **settings), Runner(), print))
        table = plan.run()["simulation.csv"]
        return (table["test_error_se"] / table["test_error"]).to_numpy()

    def peer(n):
        model = BaggingRegressor(Ridge(0.1 * n), 50)  # its penalty is nλ
        folds = ShuffleSplit(2, train_size=n, test_size=len(y) - n)
        learning_curve(model, x, y, train_sizes=[n], cv=folds, scoring="neg_mean_squared_error")

    splits = np.ceil(60 * (simulate(reps=60) / 0.01) ** 2)
    print(f"splits: {splits}; our largest error: {simulate(within=WITHIN, reps=2).max():.2%}")
    ratios = []
    for round_ in range(3):
        each = np.array([seconds(peer, n) / 2 for n in sizes])
        ours, plain = seconds(simulate, within=WITHIN, reps=2), seconds(simulate, reps=20) / 20
        theory = seconds(bagrisk.theory, spec, ridge=0.1 + round_ * 1e-9)  # not from a cache
        print(f"scikit-learn {each @ splits:.0f} s, simulation {ours:.1f} s, theory {theory:.1f} s")
        ratios.append([each @ splits / ours, each @ splits / theory, each.sum() / plain])
    for name, column in zip(
        ("simulation", "theory", "one split"), np.transpose(ratios), strict=True
    ):
        print(f"{name}: {median_and_range(column, 0)} times as fast")


def scaling():
    for rows in (10_000, 100_000):
        rng = np.random.default_rng(0)
        x = rng.standard_t(8, (rows, 50))
        data = prepared(
            RawTable(x, np.tanh(x[:, :5]).sum(axis=1) + rng.standard_normal(rows)), {}, 0
        )
        tracemalloc.start()
        time = seconds(limit_of, on_table(data, 200, ridge=0.01, bags=10))
        print(f"{rows:,} × 50: {time:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    warnings.simplefilter("ignore", bagrisk.Note)
    commands = {command.__name__: command for command in (accuracy, losses, tuned, speed, scaling)}
    with one_thread():
        commands[sys.argv[1]](*sys.argv[2:])
