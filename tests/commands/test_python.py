"""From Python: arrays, replicates, the cache, notes, and the example notebook."""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from pytest import approx

import bagrisk
from bagrisk.core.streams import Streams
from bagrisk.execution.tasks import Task
from bagrisk.populations.signals import PowerLawSignal
from tests.scenarios import bags_of, blocks, sample_of, scenario

RNG = np.random.default_rng(0)
MATRIX = np.cov(RNG.standard_normal((6, 30)))


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("covariance", np.arange(1.0, 7)),
        ("covariance", MATRIX),
        ("signal", RNG.standard_normal(6)),
        ("profile", RNG.exponential(size=(2, 6))),
    ],
)
def test_an_array_acts_as_its_file_does(folder, name, array):
    np.save("a.npy", array)
    spec = {"n": 20, "reps": 3}
    expected = bagrisk.simulate(spec | {name: {"file": "a.npy"}})["risk"][0]
    table = pd.DataFrame(array) if array.ndim == 2 else pd.Series(array)
    for given in (array, array.tolist(), table, {"file": array}):
        assert bagrisk.simulate(spec, **{name: given})["risk"].tolist() == [expected]
    swept = bagrisk.simulate(spec | {"cases": [{name: [array, 2 * array]}]})
    assert swept["risk"][0] == expected and swept[name].nunique() == 2


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1.0, -1]), "row 2.*negative"),
        (np.array([1, np.nan]), "row 2.*not a number"),
        (np.ones((2, 2, 2)), "one or two dimensions"),
        ([[1, 2], [3]], "not an array of numbers"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(array, message):
    with pytest.raises(bagrisk.InputError, match=f"covariance.*{message}"):
        bagrisk.theory({"covariance": array})


def test_the_replicates_are_those_behind_the_means(cli):
    flags = "--n 20 --gamma 0.3,3 --bags 1,4 --reps 5"
    cli(f"simulate {flags} --replicates")
    table, means = (
        pd.read_csv(f"outputs/default/{name}.csv") for name in ("replicates", "simulation")
    )
    assert table["replicate"].tolist() == list(range(5)) * 4
    assert table.groupby(["gamma", "bags"])["risk"].mean().tolist() == approx([*means["risk"]])
    ours = bagrisk.replicates(n=20, gamma=[0.3, 3], bags=[1, 4], reps=5)
    assert ours["risk_given_x"].tolist() == approx(table["risk_given_x"].tolist())


def test_the_risk_given_x_is_the_trace_formula():
    """Lemma 2.1 of Wu and Sun, on the replicate's own X and bag."""
    case, streams = scenario(1.1, n=20, covariance=blocks(3, 1), r=2, sigma=0.5), Streams(0, 1)
    x = sample_of(case, streams).design.matrix
    bag = x[next(bags_of(case, streams)).rows]
    inverse, variances = np.linalg.pinv(bag), np.repeat([3, 1], 11)
    bias = 4 * variances @ ((np.eye(22) - inverse @ bag) ** 2).sum(axis=1) / 22
    variance = 0.25 * variances @ (inverse**2).sum(axis=1)
    settings = {"n": 20, "gamma": 1.1, "covariance": {"eigenvalues": [3, 1]}, "r": 2, "sigma": 0.5}
    row = bagrisk.replicates(settings, theta=0.6, reps=2).iloc[1]
    assert (row["bias_given_x"], row["variance_given_x"]) == approx((bias, variance))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": 8, "covariance": {"eigenvalues": [4, 0.5], "shares": [0.1, 0.9]}, "bags": 2},
        {"gamma": 4, "signal": {"top": 3}, "noise": {"outliers": 0.2, "scale": 2}},
        {"gamma": 1, "width": 2, "ridge": 0.3, "test_n": 30},
    ],
)
def test_given_x_keeps_the_mean_and_removes_scatter(settings):
    table = bagrisk.replicates({"n": 16, "reps": 300} | settings, jobs=1)
    gaps = table["risk"] - table["risk_given_x"]
    assert abs(gaps.mean()) < 3.5 * gaps.sem()
    assert table["risk_given_x"].std() < table["risk"].std()
    assert np.corrcoef(table["risk"], table["risk_given_x"])[0, 1] > 0.2  # it is the same X


def test_a_cache_is_reused_and_shared_with_the_command_line(cli, monkeypatch):
    first = bagrisk.simulate(n=20, gamma=2, reps=3, cache="outputs/default")
    monkeypatch.setattr(Task, "run", None)
    assert bagrisk.simulate(n=20, gamma=2, reps=3, cache="outputs/default").equals(first)
    assert "Reused 6 of 6" in cli("simulate --n 20 --gamma 2 --reps 3").stderr


def test_a_note_is_a_warning_at_the_caller_s_line():
    with pytest.warns(bagrisk.Note, match="best ridge is at the boundary") as notes:
        bagrisk.theory(gamma=2, r=0, ridge="best")
    assert notes[0].filename == __file__


def test_the_terminal_shows_the_theory_and_no_rounding_noise(cli):
    printed = cli("simulate --n 20 --gamma 0.2 --theta 0.6 --bags 1 --reps 3").stdout
    lines = printed.partition(":\n")[2].splitlines()
    row = dict(zip(lines[0].split(), lines[1].split(), strict=True))
    assert (row["theory_risk"], row["bias"]) == ("0.5", "0")
    assert 0 < pd.read_csv("outputs/default/simulation.csv")["bias"][0] < 1e-25
    assert "e-2" in cli("theory --gamma 0.2 --bags 1 --sigma 1e-12").stdout


def test_d_stands_in_place_of_gamma():
    assert bagrisk.theory({"d": 50}, gamma=2)["gamma"].tolist() == [2]
    assert bagrisk.theory(d=50, n=[25, 100], bags=1)["gamma"].tolist() == [2, 0.5]
    with pytest.raises(bagrisk.InputError, match="d stands in its place"):
        bagrisk.theory({"d": 50, "gamma": 2})
    row = bagrisk.compare({"d": 300, "n": 100}, within=0.1, jobs=1).iloc[0]
    assert (row["verdict"], row["theory"]) == (
        "agree",
        approx(bagrisk.theory(gamma=3).risk[0], rel=0.02),
    )


def test_a_power_law_signal_falls_from_the_largest_eigenvalue():
    squares = PowerLawSignal(2).coordinates(blocks(1, 3, 2), 3) ** 2
    assert squares == approx(np.array([1 / 9, 1, 1 / 4]) * 36 / 49)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tour", "gradient-flow"])
def test_a_notebook_runs_with_a_progress_bar_and_writes_nothing(folder, name):
    notebook = nbformat.read(Path(__file__).parents[2] / f"examples/{name}.ipynb", as_version=4)
    shown = []

    class Client(NotebookClient):
        def process_message(self, message, *others):
            shown.append(message["content"].get("data", {}))
            assert message["msg_type"] != "stream", message["content"]
            return super().process_message(message, *others)

    Client(notebook, resources={"metadata": {"path": str(folder)}}).execute()
    assert any("<progress" in one.get("text/html", "") for one in shown)
    assert sum("image/png" in one for one in shown) == 1
    assert any(" agree" in one.get("text/plain", "") for one in shown)
    assert not list(folder.iterdir())
