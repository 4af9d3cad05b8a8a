"""Each feature on a small and a large input, beside the script that a user would write instead.

Run it from the repository's root: python -m benchmarks.features [NAME...]

It prints the script's CPU time on one core over bagrisk's: from Python, once the imports are
done, and as whole programs. A command of bagrisk's also draws a figure, and a script does not.
"""

import gc
import json
import os
import subprocess
import sys
import timeit
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

import bagrisk
from bagrisk.execution import workers
from benchmarks import scripts

BLOCKS = {"covariance": {"eigenvalues": scripts.EIGENVALUES.tolist()}}
ONE_FIT, BAGGED = {"sampling": "none", "bags": 1}, {"sampling": "subsample"}
ON_TABLE = ONE_FIT | {"target": "y"}
TABLES = {"small.csv": (250, 15), "large.csv": (4000, 120)}


def spread(low, high, count):
    return np.geomspace(low, high, count).round(6).tolist()


# By the name of its script: our command, the settings that only we need, and the two inputs.
FEATURES = {
    "theory": (
        "theory",
        BLOCKS,
        {"gamma": spread(0.1, 8, 30), "ridge": [0.1], "theta": 0.6, "bags": 10},
        {"gamma": spread(0.1, 8, 100), "ridge": spread(1e-3, 9, 100), "theta": 0.6, "bags": 10},
    ),
    "best": (
        "theory",
        BLOCKS | {"ridge": "best"},
        {"gamma": [1.5], "theta": 0.7, "bags": 5},
        {"gamma": spread(0.1, 8, 100), "theta": 0.7, "bags": 5},
    ),
    "one ridge": (
        "simulate",
        ONE_FIT,
        {"n": 120, "d": 70, "reps": 200, "ridge": 0.1},
        {"n": 1100, "d": 1700, "reps": 20, "ridge": 0.1},
    ),
    "bagged_ridge": (
        "simulate",
        BAGGED,
        {"n": 120, "d": 170, "reps": 100, "ridge": 0.1, "theta": 0.5, "bags": 20},
        {"n": 700, "d": 900, "reps": 12, "ridge": 0.1, "theta": 0.65, "bags": 40},
    ),
    "random_features": (
        "simulate",
        ONE_FIT | {"test_n": 500},  # as in the script
        {"n": 120, "d": 60, "reps": 100, "ridge": 0.1, "m": 200},
        {"n": 900, "d": 400, "reps": 15, "ridge": 0.1, "m": 1500},
    ),
    "bagged_lasso": (
        "simulate",
        BAGGED,
        {"n": 120, "d": 80, "reps": 50, "lasso": 0.6, "theta": 0.6, "bags": 10},
        {"n": 600, "d": 900, "reps": 5, "lasso": 0.8, "theta": 0.6, "bags": 30},
    ),
    "bagged_logistic": (
        "simulate",
        BAGGED | {"loss": "logistic", "response": "logistic"},
        {"n": 120, "d": 40, "reps": 50, "ridge": 0.05, "theta": 0.6, "bags": 10},
        {"n": 900, "d": 500, "reps": 8, "ridge": 0.02, "theta": 0.6, "bags": 30},
    ),
    "tuned_curve": (
        "simulate",
        ON_TABLE | {"ridge": "loo"},
        {"data": "small.csv", "n": [20, 50, 100, 200], "reps": 50},
        {"data": "large.csv", "n": [100, 400, 1500, 3200], "reps": 15},
    ),
    "kernel_curve": (
        "simulate",
        ON_TABLE | {"kernel": "rbf", "equivalent": "none"},
        {"data": "small.csv", "n": [20, 50, 100, 200], "reps": 50, "ridge": 0.001},
        {"data": "large.csv", "n": [200, 1200], "reps": 8, "ridge": 0.001},
    ),
    "forecast": ("forecast", {"target": "y"}, {"data": "small.csv"}, {"data": "large.csv"}),
    "fit": (
        "fit",
        {"target": "y", "ridge": 0},
        {"data": "small.csv", "theta": 0.6, "bags": 50, "folds": 10},
        {"data": "large.csv", "theta": 0.6, "bags": 30, "folds": 5},
    ),
}
SCRIPT_OF = {"one ridge": "bagged_ridge"}


def write_tables(folder):
    rng = np.random.default_rng(0)
    for name, (rows, d) in TABLES.items():
        x = rng.standard_normal((rows, d)) @ (np.eye(d) + rng.standard_normal((d, d)) / d**0.5)
        y = np.tanh(x[:, :8]).sum(axis=1) + rng.standard_normal(rows)
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(folder / name, index=False)


def from_python(command, settings):
    if command == "fit":
        x, y = scripts._table(settings["data"])
        model = bagrisk.BaggedRidge(theta=settings["theta"], bags=settings["bags"])
        return cross_val_score(model, x, y, cv=settings["folds"]), model.fit(x, y)
    if command == "forecast":
        return bagrisk.forecast(**settings)
    return getattr(bagrisk, command)({}, **settings)


def command_line(command, settings, out):
    flags = {
        f"--{name.replace('_', '-')}": value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
    }
    if command in ("fit", "forecast"):
        source = flags.pop("--data")
    else:
        Path(source := f"{out}.yaml").write_text("{}")
    return ["bagrisk", command, source, *sum(flags.items(), ()), "--out", out]


def call_seconds(function):
    return median(timeit.repeat(function, gc.enable, timer=process_time, number=1, repeat=3))


def program_seconds(arguments):
    before, one_thread = os.times(), os.environ | workers.ONE_THREAD
    subprocess.run(
        [sys.executable, "-m", *arguments], check=True, capture_output=True, env=one_thread
    )
    return sum(os.times()[2:4]) - sum(before[2:4])


def measure(name, given, out):
    command, own, *_ = FEATURES[name]
    script, settings = SCRIPT_OF.get(name, name), given | own
    theirs = call_seconds(partial(getattr(scripts, script), **given))
    ours = call_seconds(partial(from_python, command, settings))
    their_program = program_seconds(["benchmarks.scripts", script, json.dumps(given)])
    line = command_line(command, settings, out) + ["--jobs", "1"] * (command in ("simulate", "fit"))
    return theirs, ours, their_program, program_seconds(line)


def main(names):
    workers.LEAST_PARALLEL_OPERATIONS = np.inf  # so that this process's CPU time is all there is
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder, threadpool_limits(1):
        write_tables(Path(folder))
        for name in names:
            command, own, *inputs = FEATURES[name]
            for given in inputs:
                given |= {"data": f"{folder}/{given['data']}"} if "data" in given else {}
            getattr(scripts, SCRIPT_OF.get(name, name))(**inputs[0])  # the imports
            from_python(command, inputs[0] | own)
            for size, given in zip(("small", "large"), inputs, strict=True):
                theirs, ours, script, program = measure(name, given, f"{folder}/{name}-{size}")
                called = f"Python {theirs:6.3f} s / {ours:6.3f} s = {theirs / ours:5.2f}"
                run = f"program {script:5.2f} s / {program:5.2f} s = {script / program:5.2f}"
                print(f"{name:16} {size:6} {called}    {run}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or FEATURES)
