"""`compare --within` on random settings: its false alarms, its power, and its standard errors.

Run it from the repository's root: python -m benchmarks.within WITHIN SETTINGS SEED
The method was tuned on seeds below 100.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from unittest import mock

import numpy as np
import pandas as pd

from bagrisk.core.threads import one_thread
from bagrisk.execution import workers
from bagrisk.execution.runner import Runner
from bagrisk.study.case import Case
from bagrisk.study.comparing import Comparison
from tests.scenarios import study_of

SAMPLINGS = ["bernoulli", "subsample", "multinomial", "orthogonal", "gaussian"]
OWN_RATIO = [
    "none",
    "jackknife",
    "exponential",
    {"values": [0, 1, 4], "probabilities": [0.3, 0.5, 0.2]},
]
COVARIANCES = ["identity", {"ar1": 0.7}, {"power_law": 1}, {"eigenvalues": [4, 0.5]}]
LOSSES = {
    "huber": {"loss": "huber", "noise": {"student": 3}},
    "lasso": {"lasso": 0.3, "signal": {"sparse": 0.3}},
    "logistic": {"loss": "logistic", "response": "logistic"},
}
OWN_METRICS = {"huber": ["norm2"], "lasso": ["support"], "logistic": ["error_rate", "log_loss"]}
AWAY = 0.25  # the least margin of a setting that counts as away from the threshold
BUDGET = 120  # seconds for each setting at within: 0.02


def draw_setting(rng, folder):
    def pick(*values):
        return values[rng.integers(len(values))]

    setting = {
        "gamma": float(f"{np.exp(rng.uniform(np.log(0.08), np.log(8))):.3g}"),
        "sampling": pick(*SAMPLINGS, *SAMPLINGS[:3], *OWN_RATIO),
        "bags": pick(1, 1, 1, 2, 2, 5, 5, 10, "inf"),
        "ridge": pick(0, 0, 0.02, 0.3, 3),
        "r": pick(0.5, 1, 3),
        "sigma": pick(0.3, 1),
        "entries": pick("gaussian", "gaussian", "rademacher", "student"),
        "covariance": pick("identity", *COVARIANCES),
        "judge": pick("risk", "risk", "risk", "bias", "variance", "train_error"),
        "seed": int(rng.integers(10**6)),
    }
    if setting["sampling"] in SAMPLINGS:
        setting["theta"] = round(rng.uniform(0.2, 0.95), 2)
    kind = pick(*["linear"] * 4, "features", "profile", "columns", "columns", *LOSSES)
    if kind == "linear":
        setting["signal"] = pick("random", "random", {"top": 10})
        setting["judge"] = pick(*[setting["judge"]] * 4, "norm2", "ridge_distance2")
    elif kind == "columns":
        setting["column_share"] = round(rng.uniform(0.2, 0.9), 2)
        setting["column_sampling"] = pick("subsample", "bernoulli", "orthogonal", "gaussian")
        setting["covariance"] = pick("identity", COVARIANCES[-1])
    elif kind in LOSSES:
        if setting["sampling"] in ("orthogonal", "gaussian"):
            setting["sampling"] = "subsample"
        setting |= {"ridge": pick(0.05, 0.3), "covariance": pick("identity", COVARIANCES[-1])}
        setting |= LOSSES[kind] | {"judge": pick("risk", "risk", *OWN_METRICS[kind])}
        if kind == "logistic":
            del setting["sigma"]
    elif kind == "features":
        setting |= {"width": pick(0.3, 1.5, 2.5), "activation": pick("tanh", "relu", "sign")}
        setting |= {"features": pick("exact", "surrogate"), "test_n": 200}
        setting["gamma"] = pick(0.7, 1.5, 3)
    else:
        columns = max(round(60 * setting.pop("gamma")), 8)
        np.save(path := Path(folder, "profile.npy"), rng.exponential(size=(3, columns)))
        setting |= {"n": 60, "profile": {"file": path}, "covariance": None}
        if setting["sampling"] in ("orthogonal", "gaussian"):
            setting["sampling"] = "subsample"
    return setting


def judged(setting, within, factor, cache):
    """The verdict on a theory that is so many times the true one."""

    def claimed(case):
        return {name: factor * value for name, value in case.theory.at_size.items()}

    with mock.patch.object(Case, "claimed_at_size", property(claimed)):
        budget = BUDGET * (0.02 / within) ** 2
        study = study_of(setting, within=within, budget=budget, at="limit")
        row = Comparison(study, Runner(cache_path=cache)).table({}).iloc[0]
    return row, study.cases[0]


def trial(within, seed, number):
    workers.LEAST_PARALLEL_OPERATIONS = np.inf  # the settings are what is run in parallel
    with TemporaryDirectory() as folder, one_thread():
        setting = draw_setting(np.random.default_rng([seed, number]), folder)
        cache, start = Path(folder, "cache"), process_time()
        row, case = judged(setting, within, 1, cache)
        found = row[["verdict", "reason", "sizes", "finite_size"]].to_dict()
        found |= {"seconds": process_time() - start, "setting": setting}
        found["away"] = case.theory.limit_at_size.stability >= AWAY and not case.theory.refusal
        # A limit of 0 cannot be 2% off, and has no scatter to give it a z-score.
        if row["verdict"] != "inconclusive" and row["theory"] > case.rounding:
            found["z"] = (row["limit"] - row["theory"]) / row["limit_se"]
            for name, factor in {"high": 1 + within, "low": 1 - within}.items():
                found[name] = judged(setting, within, factor, cache)[0]["verdict"]
    return found


def main(within, count, seed):
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(partial(trial, within, seed), range(count)))
    away, wrong = table[table["away"]], table[["high", "low"]].stack().dropna()
    wrong = wrong[wrong != "inconclusive"]
    print(f"{count} settings at within: {within}: {table['verdict'].value_counts().to_dict()}")
    print(
        f"judged {(away['verdict'] != 'inconclusive').sum()} of {len(away)} away from a threshold"
    )
    print(
        f"a theory {within:.0%} off: caught in {(wrong == 'disagree').sum()} of {len(wrong)} judged"
    )
    z, seconds = table["z"].dropna(), table["seconds"]
    print(
        f"{len(z)} z-scores: mean {z.mean():.2f}, deviation {z.std():.2f}, most {z.abs().max():.1f}"
    )
    print(f"seconds of one core: median {seconds.median():.1f}, most {seconds.max():.0f}")
    odd = (table["verdict"] != "agree") & table["away"] | (table["z"].abs() > 2.5)
    for row in table[odd | (table["verdict"] == "disagree")].itertuples():
        print(f"  {row.verdict} z={row.z:.1f} {row.sizes} {row.reason} {row.setting}")


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
