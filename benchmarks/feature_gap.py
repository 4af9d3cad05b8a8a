"""True random features against their limit, on settings that played no part in fitting the rule.

Run it from the repository's root: python -m benchmarks.feature_gap
"""

import numpy as np
import pandas as pd

import bagrisk

SETTINGS, SEED = 400, 100
ACTIVATIONS = ["tanh", "relu", "sign", "cube", {"polynomial": [0, 1, 0.3, 0.1]}]
SPECTRA = [
    "identity",
    "identity",
    {"ar1": 0.6},
    {"power_law": 0.4},
    {"power_law": 0.8},
    {"power_law": 1.3},
    {"eigenvalues": [6, 0.5], "shares": [0.1, 0.9]},
]


def draw_setting(rng):
    def pick(values):
        return values[rng.integers(len(values))]

    n, d = (round(np.exp(rng.uniform(*np.log(ends)))) for ends in [(150, 500), (15, 900)])
    return {
        "n": n,
        "gamma": d / n,
        "width": pick([0.25, 2, 4, 12]),
        "activation": pick(ACTIVATIONS),
        "covariance": pick(SPECTRA),
        **pick([{"sampling": "none"}, {"sampling": "subsample", "theta": 0.7, "bags": 3}]),
        "ridge": [0, 0.003, 0.3],
        "sigma": [0, 0.3, 1, 2],
    }


def largest_gap(setting):
    """Over the penalties and noise levels; and whether bagrisk gives a limit for true features."""
    true = bagrisk.simulate(setting, reps=16, test_n=300, jobs=1)
    limit = bagrisk.theory(setting, features="surrogate")
    gap = (true["risk"] / limit["risk"] - 1).abs().max()
    return {"gap": gap, "given": bagrisk.theory(setting)["risk"].notna().all()}


if __name__ == "__main__":
    rng = np.random.default_rng(SEED)
    settings = [draw_setting(rng) for _ in range(SETTINGS)]
    table = pd.DataFrame([setting | largest_gap(setting) for setting in settings])
    for given, gaps in table.groupby("given")["gap"]:
        print(
            f"limit {'given' if given else 'withheld'}: {len(gaps)} settings, median gap "
            f"{gaps.median():.0%}, {(gaps > 0.25).sum()} above 25%, the largest {gaps.max():.0%}"
        )
    print(table[table["given"]].nlargest(8, "gap").drop(columns=["ridge", "sigma"]).to_string())
