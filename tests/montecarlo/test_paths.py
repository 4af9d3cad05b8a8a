"""A path has the values of separate solves, and its bits depend on nothing but its penalties."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import RunError
from bagrisk.core.reasons import Cause
from bagrisk.ensembles.bag import Bag
from bagrisk.execution.runner import Runner
from bagrisk.learners.convex import learner as convex
from bagrisk.learners.losses import LOGISTIC, Huber
from bagrisk.learners.ridge import path
from bagrisk.learners.ridge.interpolation import interpolation
from bagrisk.learners.ridge.path import RidgePath
from bagrisk.learners.work import counting
from bagrisk.linalg.design import Design
from bagrisk.montecarlo.paths import path_of, paths_of
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial, draws_for
from bagrisk.populations.kernels import PolynomialKernel, Rbf
from bagrisk.populations.table import TableData
from tests.learners.slow import slow_coefficients
from tests.scenarios import blocks, features, on_table, scenario

USUAL = (0.0, *np.geomspace(1e-2, 1, 50).tolist())  # these are interpolated
EVERY_DECADE = (0.0, *np.geomspace(1e-14, 1e4, 19).tolist())


def table(kind="plain", d=8):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((90, d))
    y = x[:, 0] + np.sin(x[:, 1]) + rng.standard_normal(90) + 3
    if kind == "repeated rows":
        x[30:] = np.tile(x[:30], (2, 1))
    elif kind == "collinear":
        x[:, 2], x[:, 3] = x[:, 0] + x[:, 1], x[:, 4] + 1e-4 * x[:, 3]
    elif kind == "raw units":
        x = (x + 3) * np.geomspace(1e-2, 1e3, d)
    elif kind == "rare class":
        x[:, 2] = np.arange(90) < 3
    elif kind == "labels":
        y = np.where(y > 3, 1.0, -1.0)
    return TableData(Frozen(x), Frozen(y), learns_scales=kind in ("plain", "rare class"))


def made_up(gamma, **settings):
    return scenario(gamma, **{"n": 40, "bags": 3, "r": 2, "sigma": 0.5} | settings)


def from_table(data, **settings):
    return on_table(data, 40, **{"bags": 3} | settings)


FAMILIES = {
    "wide": made_up(2),
    "tall": made_up(0.3, delta=0.2),
    "square": made_up(0.6, sampling="subsample"),
    "all rows": made_up(1.5, sampling="none"),
    "all rows, tall": made_up(0.5, sampling="none"),
    "bootstrap": made_up(0.65, sampling="multinomial", entries="student"),
    "infinite": made_up(1.2, n=15, bags=np.inf),
    "tiny bags": made_up(0.1, theta=0.04, bags=6, column_share=0.3, column_sampling="bernoulli"),
    "steep spectrum": made_up(0.5, covariance=blocks(1e4, 1, 1e-4, 1e-8)),
    "steep and wide": made_up(1, covariance=blocks(1e4, 1, 1e-4, 1e-8), sampling="exponential"),
    "labels": made_up(0.8, response="logistic"),
    **{
        f"{name} columns at {gamma}": made_up(gamma, column_share=0.5, column_sampling=name)
        for name in ("subsample", "gaussian", "orthogonal")
        for gamma in (0.5, 3)
    },
    **{
        f"{name} rows at {gamma}": made_up(gamma, sampling=name)
        for name in ("gaussian", "orthogonal")
        for gamma in (0.3, 2)
    },
    "features": made_up(0.1, features=features(1.5)),
    "own features": made_up(0.5, features=features(0.4, feature_draw="independent")),
    **{
        f"{kind} table of {d}": from_table(table(kind, d), sampling="multinomial")
        for kind in ("plain", "repeated rows", "collinear", "raw units", "rare class", "labels")
        for d in (8, 60)
    },
    "table, tiny bags": from_table(table(), theta=0.04, bags=6),
    "table, no intercept": from_table(table("collinear"), intercept=False),
    "table, own columns": from_table(table(d=60), column_share=0.7, column_sampling="gaussian"),
    "table, row sketch": from_table(table("collinear"), sampling="gaussian"),
    "table, wide row sketch": from_table(table(d=60), sampling="orthogonal"),
    "kernel": from_table(table(), kernel=Rbf(1.0)),
    "smooth kernel": from_table(table(d=2), kernel=Rbf(0.3), sampling="none"),
    "singular kernel": from_table(table("repeated rows", 3), kernel=PolynomialKernel(2)),
}


def trials_along(found, name, values, further=()):
    reference = found.population.law.has_coefficients and found.ignores_rotations
    return [
        Trial(
            found.with_setting(name, value),
            0.3 + 2 * value if reference else None,
            0,
            draws_for(found),
            further=further,
        )
        for value in values
    ]


def scatter_of_rounding(trials):
    """How far separate solves move when the entries of X move by their last bit."""
    rng, build = np.random.default_rng(0), Design.__init__

    def jittered(design, matrix, gram=None):
        build(design, matrix * (1 + 2e-16 * rng.uniform(-1, 1, matrix.shape)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Design, "__init__", jittered)
        return np.ptp([run_replicate(trials, 0) for _ in range(8)], axis=0)


def assert_same_values(trials, name, tolerance):
    """The tolerance is relative. Only a separate solve that has fewer digits may exceed it."""
    alone = run_replicate(trials, 0)
    joined = run_replicate([path_of(trials, name)], 0).reshape(alone.shape)
    assert np.array_equal(np.isnan(joined), np.isnan(alone))
    gaps = np.abs(joined - alone)
    for place in np.flatnonzero((is_off := gaps > tolerance * np.abs(alone) + 1e-13).any(axis=1)):
        (scatter,), off = scatter_of_rounding([trials[place]]), is_off[place]
        assert (
            gaps[place, off] <= np.minimum(3 * scatter, 10 * tolerance * alone[place])[off]
        ).all()


@pytest.mark.parametrize("further", [("df", "gcv"), ("df", "gcv", "loo_error")], ids=len)
@pytest.mark.parametrize("ridges", [USUAL, EVERY_DECADE], ids=["usual", "every decade"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_path_has_the_values_of_separate_solves(family, ridges, further):
    found = FAMILIES[family]
    if found.ensemble.sampling.mixes_rows or not found.population.has_numbers:
        further = ()
    assert_same_values(trials_along(found, "ridge", ridges, further), "ridge", 1e-8)


@pytest.mark.parametrize("ridges", [USUAL, USUAL[1:], (1e-9, 1e-5, 1), (1e-3, 0.1, 9)], ids=len)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_tridiagonal_form_has_the_values_of_separate_solves(monkeypatch, family, ridges):
    """At these small sizes a path would choose eigenvectors."""
    monkeypatch.setattr(path, "_suits_tridiagonal", lambda size, solves: size >= 3)
    found = FAMILIES[family]
    has_leverages = found.population.has_numbers and not found.ensemble.sampling.mixes_rows
    trials = trials_along(found, "ridge", ridges, ("df", "gcv") * has_leverages)
    assert_same_values(trials, "ridge", 1e-8)


def test_a_large_well_conditioned_path_needs_no_eigenvectors(monkeypatch):
    trials = trials_along(made_up(1.5, n=200, sampling="subsample"), "ridge", USUAL[1:])
    monkeypatch.delattr(np.linalg, "eigh")
    assert_same_values(trials, "ridge", 1e-8)


@pytest.mark.parametrize("d", [12, 70])
def test_a_path_has_the_coefficients_of_a_slow_solver(d):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((30, d)), rng.standard_normal((30, 2))
    bags = [Bag(rng.poisson(1.0, 30).astype(float)) for _ in range(3)]
    slopes = RidgePath(ridges=USUAL).fit_ensembles(Design(x), y, bags, [3])[3].slopes
    for place, ridge in enumerate(USUAL):
        expected = slow_coefficients(x, y, bags, ridge)
        assert slopes[:, place :: len(USUAL)] == approx(expected, abs=1e-9 * abs(expected).max())


@pytest.mark.parametrize(
    "penalties",
    [np.geomspace(1e-3, 10, 100), np.linspace(0, 5, 80), np.geomspace(1e-28, 1e-22, 300)],
    ids=len,
)
def test_an_interpolation_holds_at_eigenvalues_that_it_has_not_tried(penalties):
    nodes, weights = interpolation(tuple(penalties))
    eigenvalues = penalties[-1] * 10 ** np.random.default_rng(0).uniform(-20, 20, (5000, 1))
    gains = 1 / (eigenvalues + penalties)
    assert len(nodes) < len(penalties) / 2
    assert gains[:, nodes] @ weights == approx(gains, rel=2e-10, abs=0)


CONVEX = {
    "lasso": ("lasso", made_up(1.5, lasso=1)),
    "lasso on a table": ("lasso", from_table(table(), lasso=1, ridge=0.1, column_share=0.5)),
    "huber": ("ridge", made_up(3, loss=Huber(1.0), sampling="gaussian")),
    "logistic": ("ridge", made_up(2, loss=LOGISTIC, response="logistic", bags=np.inf)),
}


@pytest.mark.parametrize("family", CONVEX)
def test_warm_starts_change_no_more_than_the_certificate_allows(family):
    name, found = CONVEX[family]
    trials = trials_along(found, name, np.geomspace(0.05, 2, 6).tolist())
    assert_same_values([replace(trial, draws=2) for trial in trials], name, 1e-6)


def test_warm_starts_save_steps():
    trials = trials_along(made_up(1.5, lasso=1, n=200), "lasso", np.geomspace(0.05, 2, 20).tolist())
    with counting() as cold:
        run_replicate(trials, 0)
    with counting() as warm:
        run_replicate([path_of(trials, "lasso")], 0)
    assert warm.scaled(1, 1, 1) < 0.8 * cold.scaled(1, 1, 1)


def lengths(count, **settings):
    found = scenario(2, **{"bags": 20} | settings)
    trials = trials_along(found, "ridge", np.geomspace(0.01, 1, count).tolist())
    return [len(joined) for joined in paths_of(dict.fromkeys(trials, 5)).values()]


def test_penalties_are_joined_only_where_that_is_less_work():
    assert lengths(1) == lengths(3) == []
    assert lengths(100) == [100]
    assert lengths(25, sampling="jackknife") == []  # deleting one row is quicker still
    assert lengths(4, column_share=0.5, column_sampling="orthogonal") == [4]


def test_a_path_that_would_fill_the_memory_is_cut_into_pieces():
    pieces = lengths(3000)
    assert (sum(pieces), max(pieces) < 1000) == (3000, True)


def test_each_trial_gets_its_own_replicates_and_keeps_those_that_are_known():
    trials = trials_along(made_up(2), "ridge", (*USUAL, np.inf))
    reps = {trial: 2 + number % 2 for number, trial in enumerate(trials)} | {trials[5]: 9}
    assert [len(joined) for joined in paths_of(reps).values()] == [len(trials) - 2]
    known = {trials[1]: np.ones((1, len(trials[1].columns)))}
    values = Runner(jobs=1).replicates(reps, known)
    for trial, count in reps.items():
        expected = np.vstack([run_replicate([trial], number) for number in range(count)])
        expected[: len(known.get(trial, ()))] = 1
        assert values[trial] == approx(expected, rel=1e-8, nan_ok=True)


def test_a_penalty_that_fails_does_not_take_the_others_with_it(monkeypatch):
    def solve_all(problems, starts=None, solve=convex.solve_all):
        if problems.ridge == 0.1:
            raise RunError("no minimiser")
        return solve(problems, starts)

    monkeypatch.setattr(convex, "solve_all", solve_all)
    trials = trials_along(made_up(2, loss=Huber(1.0)), "ridge", np.arange(1, 21) / 10)
    runner, reps = Runner(jobs=1), dict.fromkeys(trials, 2)
    assert paths_of(reps)
    values = runner.replicates(reps)
    assert [runner.failures.reason(trial) for trial in trials] == [Cause.FAILED("no minimiser")] + [
        None
    ] * 19
    assert np.isfinite(values[trials[1]][:, 0]).all()


SWEEP = "simulate --n 30 --gamma 2 --bags 3 --ridge"
MANY = ",".join(str(step / 10) for step in range(1, 31))


@pytest.mark.parametrize("earlier", ["0.1,0.2", MANY.removeprefix("0.1,"), MANY], ids=len)
def test_what_the_cache_holds_of_a_sweep_changes_no_byte(cli, earlier):
    cli(f"{SWEEP} {MANY} --reps 4 --out fresh")
    cli(f"{SWEEP} {earlier} --reps 2 --out used")
    said = cli(f"{SWEEP} {MANY} --reps 4 --out used").stderr
    assert ("Reused 60 of 120 " in said) if earlier == MANY else ("Reused" not in said)
    assert Path("used/simulation.csv").read_bytes() == Path("fresh/simulation.csv").read_bytes()


@pytest.mark.slow
def test_a_path_resumes_in_a_worker_to_the_same_bytes(cli, monkeypatch):
    command, table = f"{SWEEP} {MANY} --reps 4 --jobs 1 --out out", Path("out/simulation.csv")
    cli(command)
    unbroken = table.read_bytes()
    with closing(sqlite3.connect("out/.bagrisk-cache")) as database, database:
        database.execute("DELETE FROM replicates WHERE replicate % 2")
    assert "120 replicates, of which 60 are cached" in cli(f"{command} --dry-run").stdout
    monkeypatch.setattr("bagrisk.execution.workers.LEAST_PARALLEL_OPERATIONS", 0)
    assert "Reused 60 of 120 " in cli(command).stderr
    assert table.read_bytes() == unbroken
