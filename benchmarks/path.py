"""Sweeps over the penalty, on one core, beside a plain script with one `eigh` for each member.

Run it from the repository's root: python -m benchmarks.path [NAME...]
"""

import sys
from statistics import median
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

import bagrisk
from bagrisk.execution import machine, workers
from bagrisk.fit.candidates import Search
from bagrisk.fit.selection import choose
from bagrisk.tables.groups import Groups
from benchmarks.measure import median_and_range

RIDGES = np.geomspace(1e-3, 10, 100)
ROUNDS = 3
ROWS = {"sampling": "subsample", "theta": 0.6, "bags": 10, "reps": 30}
SKETCHES = {"n": 500, "gamma": 1.2, "sampling": "none", "column_share": 0.735, "bags": 5, "reps": 5}
SWEEPS = {
    "wide": ROWS | {"n": 300, "gamma": 4 / 3},
    "larger": ROWS | {"n": 700, "gamma": 2.2, "theta": 0.5, "bags": 4, "reps": 16},
    "few-small": ROWS | {"n": 1100, "gamma": 1.15, "theta": 0.35, "bags": 3, "reps": 10},
    "tall": ROWS | {"n": 900, "gamma": 0.25, "theta": 0.7, "bags": 6},
    "small": ROWS | {"n": 120, "gamma": 1.5, "bags": 20, "reps": 60},
    "one-fit": {"n": 450, "gamma": 1.6, "sampling": "none", "bags": 1, "reps": 40},
    "many-bags": ROWS | {"n": 520, "gamma": 0.9, "theta": 0.63, "bags": 25, "reps": 8},
    "columns": ROWS | {"n": 350, "gamma": 2, "theta": 0.8, "column_share": 0.5, "bags": 8},
    "gaussian": SKETCHES | {"column_sampling": "gaussian", "metrics": ["gcv"]},
    "orthogonal": SKETCHES | {"column_sampling": "orthogonal", "metrics": ["gcv"]},
}


def own_columns(x, rng, column_share=1, column_sampling="subsample", **_):
    """A member's features, and the function that takes its coefficients to all the columns."""
    d = x.shape[1]
    m = round(column_share * d)
    if column_sampling != "subsample":
        sketch = rng.standard_normal((d, m)) / np.sqrt(d)
        sketch = np.linalg.qr(sketch)[0] if column_sampling == "orthogonal" else sketch
        return x @ sketch, lambda own: sketch @ own
    if m == d:
        return x, lambda own: own
    columns = rng.permutation(d)[:m]

    def expanded(own):
        whole = np.zeros((d, own.shape[1]))
        whole[columns] = own
        return whole

    return x[:, columns], expanded


def script(rng, n, gamma, bags, theta=1, metrics=(), **columns):
    """One replicate's risk at each penalty, from one response; and its GCV, if that is wanted."""
    d, penalties = round(gamma * n), n * RIDGES
    x, beta = rng.standard_normal((n, d)), rng.standard_normal(d) / np.sqrt(d)
    y, mean, df = x @ beta + rng.standard_normal(n), 0, 0
    for _ in range(bags):
        rows = rng.permutation(n)[: round(theta * n)]
        a, expanded = own_columns(x[rows], rng, **columns)
        if len(a) <= a.shape[1]:
            s, u = np.linalg.eigh(a @ a.T)
            own = a.T @ (u @ ((y[rows] @ u)[:, None] / (s[:, None] + penalties)))
        else:
            s, v = np.linalg.eigh(a.T @ a)
            own = v @ ((y[rows] @ a @ v)[:, None] / (s[:, None] + penalties))
        mean += expanded(own) / bags
        if metrics:
            df += (s[:, None] / (s[:, None] + penalties)).sum(axis=0) / (n * bags)
    gcv = ((y[:, None] - x @ mean) ** 2).mean(axis=0) / (1 - df) ** 2 if metrics else None
    return ((mean - beta[:, None]) ** 2).sum(axis=0), gcv


def timed(function, *arguments, **keywords):
    start = process_time()
    return function(*arguments, **keywords), process_time() - start


def one_round(sweep, seed):
    """Seconds per replicate and the risks' variances, of the script and then of bagrisk.

    bagrisk's seconds are given twice: for its whole call, and without the call's fixed cost.
    """
    rng, reps = np.random.default_rng(seed), sweep["reps"]
    theirs, seconds = timed(lambda: [script(rng, **sweep)[0] for _ in range(reps)])
    settings = sweep | {"ridge": RIDGES, "r": 1, "sigma": 1, "seed": seed, "jobs": 1}
    table, whole = timed(bagrisk.simulate, **settings)
    _, first = timed(bagrisk.simulate, **settings | {"reps": 1})
    ours = table["risk_se"].to_numpy() ** 2 * reps
    return (
        seconds / reps,
        np.var(theirs, 0, ddof=1),
        whole / reps,
        (whole - first) / (reps - 1),
        ours,
    )


def dependent_rows(seed, n=140, d=900):
    """The time of `fit`'s search on a wide table with 15 dependent rows, over that with none."""
    rng = np.random.default_rng(seed)
    plain = rng.standard_normal((n, d))
    dependent = plain.copy()
    dependent[:3], dependent[3:15] = plain[-3:], plain[20:32] + plain[40:52] - plain[60:72]
    y, seconds = plain[:, :20].sum(axis=1) + rng.standard_normal(n), []
    for x in (dependent, plain):
        seconds.append(timed(choose, x, y, Groups.singles(n), Search())[1])
    return seconds[0] / seconds[1]


def main(names):
    workers.LEAST_PARALLEL_OPERATIONS = np.inf  # so that this process's CPU time is all there is
    print(f"{machine.description()}; {len(RIDGES)} penalties; medians of {ROUNDS} rounds")
    bagrisk.simulate(n=20, gamma=2, reps=2, jobs=1)  # the imports
    for name in names:
        if name == "fit":
            with threadpool_limits(1):
                ratios = [dependent_rows(seed) for seed in range(ROUNDS)]
            print(f"dependent rows make fit's search {median_and_range(ratios, 2)} times as long")
            continue
        with threadpool_limits(1):
            rounds = [one_round(SWEEPS[name], seed) for seed in range(ROUNDS)]
        theirs, their_variances, whole, each, variances = map(np.array, zip(*rounds, strict=True))
        sharper = np.median(their_variances.mean(axis=0) / variances.mean(axis=0))
        print(
            f"{name:11}script {median(theirs):.3f} s, bagrisk {median(each):.3f} s: "
            f"{median_and_range(each / theirs, 2)} times as long; whole call "
            f"{median(whole / theirs):.2f}; "
            f"same error {sharper / median(each / theirs):.1f} times as soon"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or [*SWEEPS, "fit"])
