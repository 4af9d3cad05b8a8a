"""`best` on random settings of each family, against the least risk on a dense grid.

Run it from the repository's root: python -m benchmarks.best SETTINGS SEED [FAMILY...]
SETTINGS counts those of each family. The search was tuned on seeds below 100.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from tests.random_problems import FAMILIES, trial


def main(count, seed, families):
    for family in families:
        with ProcessPoolExecutor() as pool:
            table = pd.DataFrame(pool.map(partial(trial, seed, family), range(count)))
        missed, seconds = table[table["excess"] > 1e-3], table["seconds"]
        print(
            f"{family}: {len(missed)} of {count} are over 0.1% worse than the grid; "
            f"the worst excess is {table['excess'].max():.1e}; "
            f"seconds: median {seconds.median():.2f}, most {seconds.max():.0f}",
            flush=True,
        )
        for row in missed.itertuples():
            print(f"  number {row.number}, {row.names}: {row.excess:.2%}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:] or FAMILIES)
