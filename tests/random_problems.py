"""Random scenarios of each family, which the tests and the benchmarks both draw."""

from contextlib import suppress
from itertools import product
from math import inf
from time import process_time

import numpy as np

from bagrisk.core.errors import RunError
from bagrisk.core.threads import one_thread
from bagrisk.learners.losses import LOGISTIC, SQUARED, Huber
from bagrisk.limits.optimum import tuned
from bagrisk.limits.theories import limit_of, why_undefined
from bagrisk.populations.noises import GAUSSIAN, Outliers, Student
from bagrisk.populations.signals import BlockSignal, SparseSignal
from tests.scenarios import blocks, features, profile, scenario, why_no_theory

LEAST_SQUARES = ["linear", "columns", "profile", "features"]
FAMILIES = [*LEAST_SQUARES, "huber", "lasso", "logistic"]
# Points on each axis of the grid, by the number of axes.
POINTS, POINTS_FOR_LOSSES = {1: 400, 2: 40, 3: 14}, {1: 100, 2: 18, 3: 8}


def draw_problem(rng, family):
    """A scenario, the names to tune, and the unit of its variances."""

    def pick(*values):
        return values[rng.integers(len(values))]

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    unit, gap = pick(1, 1, between(1e-4, 1e4)), pick(1, 8, between(10, 1e6))
    weak = pick(0.5, 1.0, between(1e-4, 0.5))  # the share of the signal on the small eigenvalue
    settings = {
        "gamma": between(0.03, 10),
        "theta": rng.uniform(0.1, 0.95),
        "sampling": pick("bernoulli", "subsample", "subsample", "multinomial"),
        "bags": pick(1, 1, 5, inf),
        "ridge": pick(0, unit * between(1e-3, 1)),
        "r": between(0.3, 5) / unit**0.5,
        "sigma": between(0.1, 5),
        "covariance": blocks(unit * gap, unit),
        "signal": BlockSignal((1 - weak, weak)),
    }
    tunable = ["theta", "ridge"]
    if family == "columns":
        settings["column_sampling"] = pick("subsample", "orthogonal", "gaussian")
        settings["column_share"] = rng.uniform(0.1, 0.9)
        tunable += ["column_share"] * 2
    elif family == "profile":
        variances = unit * rng.exponential(size=(3, 8)) * np.repeat([gap, 1], 4)
        settings |= {"profile": profile(variances), "covariance": blocks(1), "signal": None}
    elif family == "features":
        activation = pick("tanh", "relu", "sign", "identity")
        settings |= {"features": features(between(0.1, 5), activation), "signal": None}
    elif family == "huber":
        settings["loss"] = Huber(between(0.1, 5))
        settings["noise"] = pick(GAUSSIAN, GAUSSIAN, Outliers(0.1, 10), Student(3))
    elif family == "logistic":
        settings |= {"loss": LOGISTIC, "response": "logistic", "r": settings["r"] / gap**0.5}
    if family == "lasso" or (family not in LEAST_SQUARES and rng.random() < 0.25):
        settings |= {"lasso": unit**0.5 * between(0.01, 2), "signal": SparseSignal(pick(1, 0.1))}
        settings["r"] /= gap**0.5 if family != "logistic" else 1
        tunable += ["lasso"] * 2
    if family not in LEAST_SQUARES and not settings.get("lasso"):
        settings["ridge"] = unit * between(1e-3, 1)  # so that a minimiser exists at every θ
    count = pick(*[1] * 9, 2) if family not in LEAST_SQUARES else pick(1, 1, 2, 2, 3)
    return scenario(**settings), {pick(*tunable) for _ in range(count)}, unit


def grid_of(name, count, unit):
    if name in ("theta", "column_share"):
        return np.r_[np.geomspace(1e-6, 0.05, count // 4), np.linspace(0.06, 1, count - count // 4)]
    if name == "ridge":
        return np.r_[0, unit * np.geomspace(1e-6, 1e8, count - 2), inf]
    return np.r_[0, unit**0.5 * np.geomspace(1e-4, 1e4, count - 2), inf]


def risk_at(case, point):
    for name, value in point.items():
        largest = case.ensemble.sampling.largest_theta if name == "theta" else value
        case = case.with_setting(name, min(value, largest))
    with suppress(RunError):
        return inf if why_undefined(case) else limit_of(case).metrics["risk"]
    return inf


def trial(seed, family, number):
    rng = np.random.default_rng([seed, FAMILIES.index(family), number])
    case, names, unit = draw_problem(rng, family)
    while why_no_theory(case):
        case, names, unit = draw_problem(rng, family)
    names = sorted(names)
    count = (POINTS if family in LEAST_SQUARES else POINTS_FOR_LOSSES)[len(names)]
    with one_thread():
        start = process_time()
        best = risk_at(tuned(case, names), {})
        seconds = process_time() - start
        grid = product(*(grid_of(name, count, unit).tolist() for name in names))
        least = min(risk_at(case, dict(zip(names, point, strict=True))) for point in grid)
    excess = 0.0 if best == least else best / least - 1
    return {"number": number, "names": names, "excess": excess, "seconds": seconds}


def random_scenario(rng):
    def pick(*values):
        return values[rng.integers(len(values))]

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    ridge, lasso = between(1e-4, 10), between(1e-4, 10)
    kind = pick(
        {"loss": Huber(), "noise": Student(1)},
        {"loss": Huber(between(0.1, 10)), "noise": pick(GAUSSIAN, Student(3), Outliers(0.1, 10))},
        {"loss": SQUARED, "lasso": lasso},
        {"loss": LOGISTIC, "response": "logistic"},
        {"loss": pick(LOGISTIC, SQUARED, Huber(0.5)), "response": "logistic"},
    )
    return scenario(
        between(0.01, 20),
        rng.uniform(0.05, 1),
        sampling=pick(
            "subsample", "subsample", "multinomial", "multinomial", "exponential", "none"
        ),
        bags=pick(1, 5, np.inf),
        r=between(0.1, 10),
        signal=SparseSignal(pick(1, 0.3, 0.02)),
        covariance=pick(blocks(1), blocks(4, 0.25)),
        column_share=pick(1, 1, rng.uniform(0.1, 1)),
        **pick({"ridge": ridge}, {"lasso": lasso}, {"ridge": ridge, "lasso": lasso}) | kind,
    )
