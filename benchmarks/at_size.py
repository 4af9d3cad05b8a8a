"""Verdicts `at: size` on random settings whose mean at that size is known exactly.

Run it from the repository's root: python -m benchmarks.at_size SETTINGS SEED
The method was tuned on seeds below 100.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bagrisk
from bagrisk.execution import workers
from tests.exact import draw_exact_case


def trial(seed, number):
    warnings.simplefilter("ignore")
    workers.LEAST_PARALLEL_OPERATIONS = np.inf  # the settings are what is run in parallel
    rng = np.random.default_rng([seed, number])
    (setting, risk), within = draw_exact_case(rng), rng.choice([0.02, 0.05, 0.1])
    found = {"setting": {k: v for k, v in setting.items() if np.ndim(v) == 0}, "within": within}
    with TemporaryDirectory() as cache:
        for name, factor in {"right": 1, "high": 1 + within, "low": 1 - within}.items():
            row = bagrisk.compare(
                setting | {"at": "size", "within": within, "budget": 30, "seed": number},
                formula=lambda claim=factor * risk: claim,
                cache=cache,
            ).iloc[0]
            found |= {name: row["verdict"], f"why_{name}": row["reason"]}
    return found


def main(count, seed):
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(partial(trial, seed), range(count)))
    for name in ("right", "high", "low"):
        print(f"{name}: {table[name].value_counts().to_dict()}")
    for row in table[table["right"] != "agree"].itertuples():
        print(f"  {row.right} {row.within} {row.why_right} {row.setting}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
