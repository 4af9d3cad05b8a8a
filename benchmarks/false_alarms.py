"""The `ci` experiment on many seeds, none of which may disagree.

Run it from the repository's root: python -m benchmarks.false_alarms
"""

import pandas as pd

import bagrisk

if __name__ == "__main__":
    table = pd.concat([bagrisk.compare("ci", seed=seed) for seed in range(20)])
    print(pd.crosstab(table["seed"], table["verdict"], margins=True))
    table = table[table["verdict"] != "inconclusive"]
    measured = table["limit"].fillna(table["simulation"])  # a limit, if it went up the sizes
    shares = (measured - table["theory"]).abs() / table["tolerance"]
    print(f"{table['limit'].notna().sum()} were judged by going up the sizes")
    print(f"the largest difference is {shares.max():.2f} of its tolerance")
