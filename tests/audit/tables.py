"""Made-up tables with the troubles of real ones, each with a second table to test on."""

import numpy as np
import pandas as pd


def plain(rng, x, is_test):
    return x


def mixed_scales(rng, x, is_test):
    return x * 10 ** rng.uniform(-3, 3, x.shape[1])


def one_huge_column(rng, x, is_test):
    return x * np.r_[10 ** rng.uniform(3, 7), np.ones(x.shape[1] - 1)]


def collinear(rng, x, is_test):
    """The columns nearly repeat a few factors. In the test table they may no longer."""
    factors = rng.integers(1, min(x.shape[1], 4))
    own = np.where(is_test, rng.choice([0, 0.5]), 0) + 10 ** rng.uniform(-4, -1)
    return x[:, :factors] @ rng.standard_normal((factors, x.shape[1])) + own[:, None] * x


def rare_class(rng, x, is_test):
    """The first column marks a class that few rows have. The test table may have many."""
    chance = np.where(is_test, rng.choice([0, 0.3]), 0) + rng.uniform(2, 10) / (~is_test).sum()
    return np.column_stack([rng.random(len(x)) < chance, x[:, 1:]])


def heavy_tails(rng, x, is_test):
    return np.exp(x * rng.uniform(0.5, 1.5))


def shifted(rng, x, is_test):
    return np.where(is_test[:, None], x * 10 ** rng.uniform(-0.5, 0.5) + rng.uniform(0, 2), x)


TROUBLES = [plain, mixed_scales, one_huge_column, collinear, rare_class, heavy_tails, shifted]


def draw_tables(rng):
    """Return the name of a trouble, a table that has it, and a test table. The target is `y`."""
    rows = int(rng.integers(120, 260))
    d = rows + 20 if rng.random() < 0.15 else int(rng.choice([2, 5, 12, 30]))
    is_test = np.arange(rows + 100) >= rows
    trouble = TROUBLES[rng.integers(len(TROUBLES))]
    x = trouble(rng, rng.standard_normal((len(is_test), d)), is_test)

    scaled = (x - x[:rows].mean(axis=0)) / (x[:rows].std(axis=0) + 1e-300)
    y = scaled[:, :30] @ rng.standard_normal(min(d, 30)) / np.sqrt(min(d, 30))
    y += rng.choice([0, 1]) * np.sin(2 * scaled[:, -1])
    y += 10 ** rng.uniform(-1.3, 0.3) * rng.standard_normal(len(y))
    y = np.sign(y) if rng.random() < 0.25 else y + rng.choice([0, 10])
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    return trouble.__name__, table[:rows], table[rows:]
