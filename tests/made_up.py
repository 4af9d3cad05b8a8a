"""Made-up tables whose features say nothing of the target of a new subject, or of a later row."""

import numpy as np
import pandas as pd


def _table(x, y, **columns):
    return pd.DataFrame(x).add_prefix("x").round(4).assign(**columns, y=y)


def _clustered(rng):
    """Rows that resemble their own subject's, plainly or hardly, in the features and the target."""
    count, each, d = rng.integers(12, 36), rng.integers(2, 7), rng.choice([5, 20, 60])
    of_row = np.arange(count).repeat(each)
    scatter, own = rng.choice([0.1, 0.5, 1.5]), rng.choice([0.2, 0.7])
    x = rng.standard_normal((count, d))[of_row] + scatter * rng.standard_normal((len(of_row), d))
    return x, rng.standard_normal(count)[of_row] + own * rng.standard_normal(len(of_row)), of_row


def subjects(rng):
    x, y, of_row = _clustered(rng)
    numbers = rng.choice(90_000, of_row.max() + 1, replace=False) + 10_000
    return _table(x, y, subject=numbers[of_row]).sample(frac=1, random_state=rng)


def batches(rng):
    """Their column is to be left out."""
    x, y, of_row = _clustered(rng)
    return _table(x, y, batch=[f"{number}{'AH'[number % 2]}" for number in of_row])


def replicates(rng):
    """Scans with no label, which share their sample's target."""
    count, each = rng.integers(12, 25), rng.integers(2, 7)
    of_row = np.arange(count).repeat(each)
    walks = rng.standard_normal((count + len(of_row), 60)).cumsum(axis=1)
    x = walks[of_row] + rng.choice([0.02, 0.2, 0.6]) * walks[count:]
    return _table(x, rng.standard_normal(count).round(2)[of_row])


def walks(rng):
    """Half of them have dates."""
    n, d = rng.integers(60, 250), rng.choice([1, 3, 10])
    steps = rng.standard_normal((n, d + 1)).cumsum(axis=0)
    dates = {"date": pd.date_range("2021-01-01", periods=n)} if rng.random() < 0.5 else {}
    return _table(steps[:, 1:], steps[:, 0], **dates)


def skewed(rng):
    n = rng.integers(40, 300)
    return _table(rng.standard_normal((n, rng.choice([2, 10]))), rng.lognormal(0, 1.5, n))


def rare_class(rng, signal=0.0):
    n = rng.integers(300, 800)
    y = rng.permuted(np.arange(n) < 0.03 * n) * 1
    x = rng.standard_normal((n, rng.choice([2, 6])))
    x[:, 0] += signal * y
    return _table(x, y)


NO_SIGNAL = [subjects, batches, replicates, walks, skewed, rare_class]
