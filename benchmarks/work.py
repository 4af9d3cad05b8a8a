"""Whether forecasts and budgets count the work that is really done.

Run it from the repository's root, on an idle machine:

    python -m benchmarks.work forecasts SETTINGS SEED
    python -m benchmarks.work budgets SETTINGS SEED
    python -m benchmarks.work members

The counts were tuned on seeds below 100.
"""

import sys
import warnings
from math import ceil
from statistics import median

import numpy as np
from sklearn.linear_model import ElasticNetCV, Lasso, Ridge

import bagrisk
from bagrisk.core.threads import one_thread
from bagrisk.execution import workers
from bagrisk.execution.runner import START_SECONDS, Runner
from bagrisk.study import measuring
from benchmarks.measure import median_and_range, seconds
from tests.scenarios import study_of

MEMBERS = [Ridge(), Lasso(0.02), ElasticNetCV(cv=3, tol=1e-2, max_iter=10_000)]
FORECAST_SECONDS, BUDGET = 3, 3


def draw_setting(rng):
    def pick(*values):
        return values[rng.integers(len(values))]

    def between(low, high):
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    ridge, lasso = between(1e-4, 1), between(1e-2, 1)
    return {
        "n": round(between(60, 1200)),
        "gamma": between(0.1, 3),
        "bags": pick(1, 3, 10),
        "sampling": pick("bernoulli", "subsample", "multinomial"),
        "entries": pick("gaussian", "gaussian", "student"),
    } | pick(
        {"ridge": pick(0, ridge), "covariance": pick("identity", {"ar1": 0.7})},
        {"ridge": ridge, "column_share": 0.5, "column_sampling": pick("subsample", "gaussian")},
        {"ridge": ridge, "width": pick(0.5, 2), "feature_draw": pick("shared", "independent")},
        {"ridge": ridge, "loss": {"huber": between(0.01, 2)}},
        {"lasso": lasso, "signal": {"sparse": 0.2}},
        {"lasso": lasso, "loss": "huber", "ridge": ridge},
        {"ridge": ridge, "loss": "logistic", "response": "logistic", "r": 3},
        {"member": pick(*MEMBERS), "bags": 1, "n": round(between(60, 250))},
    )


def forecast(setting):
    """Without the start of the command, which a call from Python does not have."""
    cases = study_of(setting).measured
    return measuring.forecast(cases, Runner(jobs=1)).seconds - START_SECONDS


def forecasts(count, seed):
    ratios = []
    for number in range(count):
        setting = draw_setting(np.random.default_rng([seed, number]))
        setting["reps"] = ceil(FORECAST_SECONDS / forecast(setting | {"reps": 1}))
        ratios.append(seconds(bagrisk.simulate, setting) / forecast(setting))
        if not 1 / 2 < ratios[-1] < 2:
            print(f"  {ratios[-1]:.2f} {setting}", flush=True)
    good = sum(1 / 3 <= ratio <= 3 for ratio in ratios)
    print(f"time/forecast: {median_and_range(ratios, 2)}; within a factor of 3: {good} of {count}")


def budgets(count, seed):
    """The share asked for is so small that most runs end by their budget."""
    ratios = []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        setting = draw_setting(rng) | {"reps": 1, "n": 60, "at": rng.choice(["size", "limit"])}
        within = rng.choice([0.003, 0.03, 0.1])
        ratios.append(seconds(bagrisk.simulate, setting, within=within, budget=BUDGET) / BUDGET)
        if ratios[-1] > 2:
            print(f"  {ratios[-1]:.2f} within: {within} {setting}", flush=True)
    print(f"time/budget: median {median(ratios):.2f}, most {max(ratios):.2f}, of {count}")


def members():
    for setting in [
        {"gamma": 2, "within": 0.02},
        {"gamma": 0.3, "sampling": "multinomial", "within": 0.03},
        {"gamma": 1, "ridge": 0.1, "loss": "huber", "within": 0.04},
        {"n": 200, "gamma": 2, "covariance": {"power_law": 1}, "within": 0.01},
    ]:
        times = [[seconds(bagrisk.compare, setting, bags=b) for b in (10, 200)] for _ in range(3)]
        ratios = [many / few for few, many in times]
        print(f"B = 200 over B = 10: {median_and_range(ratios, 2)} {setting}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    workers.LEAST_PARALLEL_OPERATIONS = np.inf  # one core, as a budget has
    with one_thread():
        name, *numbers = sys.argv[1:]
        {"forecasts": forecasts, "budgets": budgets, "members": members}[name](*map(int, numbers))
