"""The `ci` experiment on many seeds, none of which may disagree.

Run it from the repository's root: python -m tests.benchmarks.false_alarms
"""

import pandas as pd

import bagrisk

if __name__ == "__main__":
    table = pd.concat([bagrisk.compare("ci", seed=seed) for seed in range(20)])
    print(pd.crosstab(table["seed"], table["verdict"], margins=True))
    table = table[table["verdict"] != "inconclusive"]
    shares = (table["simulation"] - table["theory"]).abs() / table["tolerance"]
    print(f"the largest difference is {shares.max():.2f} of its tolerance")
