"""A penalty below 0, and the settings that go with it: `snr` and `spikes`."""

import numpy as np
import pytest
from pytest import approx

import bagrisk
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.ridge.negative import NegativeRidge
from bagrisk.linalg.design import Design

SPIKED = {"n": 100, "d": 800, "covariance": {"spikes": [0.02], "relative": True}}
SPIKED |= {"signal": {"top": 1}, "snr": 10, "sampling": "none"}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("d", [4, 90])
def test_a_member_is_the_closed_form(d, intercept):
    rng = np.random.default_rng(0)
    x, y, weights = rng.standard_normal((30, d)), rng.standard_normal((30, 2)), rng.poisson(2, 30)
    (fit,) = NegativeRidge(-0.2, intercept).fit(Design(x), y, [Bag(weights * 1.0)], rng)
    centre, level = (intercept * np.average(each, 0, weights) for each in (x, y))
    weighted = (x - centre).T * weights
    slopes = np.linalg.solve(weighted @ (x - centre) - 30 * 0.2 * np.eye(d), weighted @ (y - level))
    assert fit.slopes == approx(slopes) and fit.intercepts == approx(level - centre @ slopes)


@pytest.mark.parametrize(("gamma", "theta"), [(0.25, 1), (4, 1), (0.1, 0.5), (3, 0.5)])
def test_the_edge_is_that_of_the_marchenko_pastur_law(gamma, theta):
    edge, spec = -((theta**0.5 - gamma**0.5) ** 2), {"gamma": gamma, "theta": theta}
    table = bagrisk.theory(spec, ridge=[0, -1e-12, edge * (1 - 1e-9), edge * (1 + 1e-9)])
    assert table["edge"][1] == approx(edge) and table["risk"][1] == approx(table["risk"][0])
    assert table["risk"][2] > 1000 and np.isnan(table["risk"][3])
    assert f"the edge, {edge:.7g}" in table["reason"][3]


@pytest.mark.parametrize("command", [bagrisk.theory, bagrisk.simulate])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 0.5, "theta": 0.5}, "no fit at any penalty below 0"),
        ({"gamma": 2, "sampling": "exponential"}, "no fit at any penalty below 0"),
        ({"gamma": 0.5, "loss": "huber"}, "only least squares"),
        ({"gamma": 0.5, "lasso": 1}, "only least squares"),
    ],
)
def test_where_there_is_no_negative_range(command, settings, message):
    with pytest.raises(bagrisk.InputError, match=message):
        command(settings, ridge=-0.01)


def test_a_bag_beyond_its_own_edge_leaves_the_case_empty():
    spec = {"n": 30, "gamma": 0.5, "column_share": 0.9, "sampling": "none", "reps": 3}
    table = bagrisk.simulate(spec, ridge=[-0.001, -0.5])
    assert table["risk"][0] > 0 and "below the size of the negative ridge" in table["reason"][1]


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["subsample", "multinomial"])
@pytest.mark.parametrize(("gamma", "ridge"), [(0.15, -0.04), (3, -0.3)])
def test_it_agrees_with_simulation_on_both_sides_of_the_threshold(sampling, gamma, ridge):
    spec = {"gamma": gamma, "ridge": ridge, "sampling": sampling, "theta": 0.6, "bags": [1, 5]}
    judge = ["risk", "train_error", "norm2"]
    assert {*bagrisk.compare(spec, judge=judge, within=0.05, jobs=1)["verdict"]} == {"agree"}


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"link": "relu"}, {"test_covariance": "identity"}])
def test_it_agrees_with_simulation_under_a_link_or_a_shift(settings):
    spec = {"gamma": 3, "ridge": -0.3, "covariance": {"eigenvalues": [3, 1]}, "bags": 3}
    assert bagrisk.compare(spec | settings, within=0.05, jobs=1)["verdict"][0] == "agree"


def test_best_stays_at_zero_and_a_note_gives_the_negative_value():
    with pytest.warns(bagrisk.Note) as notes:
        assert bagrisk.theory(SPIKED, ridge="best")["ridge_used"][0] == 0
    grid = bagrisk.theory(SPIKED, ridge=np.linspace(-3.3, -0.01, 330))
    (note,) = (str(each.message) for each in notes if "negative ridge" in str(each.message))
    assert float(note.rpartition(" ")[2][:-1]) == approx(
        grid["ridge"][grid["risk"].idxmin()], abs=0.01
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"covariance": {"eigenvalues": [9, 1]}, "signal": {"energy": [0.2, 0.8]}},
        {"covariance": {"ar1": 0.7}, "signal": {"top": 2}},
        {"covariance": {"spikes": [16, 4]}},
        {"covariance": {"power_law": 1, "normalize": False}, "signal": {"power_law": 2}},
        {"profile": np.array([[1.0, 5] * 5, [2, 0.1] * 5]), "d": None},
    ],
)
def test_snr_holds_along_a_sweep(settings):
    spec = {"d": [10, 300], "sigma": [0.5, 2], "snr": 3, "ridge": "inf"} | settings
    table = bagrisk.theory(spec)
    assert list(table["risk"] / table["sigma"] ** 2) == approx([3] * len(table))


@pytest.mark.parametrize(("relative", "factor"), [(False, 1), (True, 50)])
def test_spikes_are_the_spectrum_written_out(relative, factor):
    spec = {"n": 80, "d": 50, "ridge": 0.1, "signal": {"top": 1}, "reps": 2}
    spiked = {"covariance": {"spikes": [16, 4], "relative": relative}}
    written = {"covariance": np.r_[16 * factor, 4 * factor, np.ones(48)], "d": None}
    for command in (bagrisk.theory, bagrisk.simulate):
        assert command(spec | spiked)["risk"][0] == approx(command(spec | written)["risk"][0])
    assert bagrisk.compare(spec | spiked, max_inconclusive=1)["at"][0] == "size"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"snr": 1, "sigma": 0}, "sigma above 0"),
        ({"snr": 1, "r": 2}, "snr stands in its place"),
        ({"covariance": {"spikes": [2, 3, 4]}}, "more spikes than"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, message):
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.theory({"d": 2} | settings)


def test_a_mean_is_marked_where_some_bags_would_pass_the_edge():
    """At −0.2, one design in 300 has an eigenvalue beyond the penalty. The edge is −0.25."""
    spec = {"n": 100, "gamma": 0.25, "sampling": "none", "reps": 3, "ridge": [-0.2, -0.1]}
    assert list(bagrisk.simulate(spec)["near_threshold"]) == [True, False]


def test_best_is_empty_where_no_value_has_a_fit():
    table = bagrisk.theory(gamma=3, ridge=[-5, -2.5], theta="best", bags="inf")
    assert list(table["theta_used"].isna()) == list(table["risk"].isna()) == [True, False]
    assert "best found no value" in table["reason"][0]


def test_a_random_signal_on_one_spike_has_no_theory_for_labels():
    """The limit would be an error rate of 0.17, and the simulation gives 0.22."""
    spec = {"n": 33, "d": 11, "covariance": {"spikes": [5.8, 144]}, "response": "logistic"}
    with pytest.raises(bagrisk.InputError, match="few columns"):
        bagrisk.theory(spec, ridge=1, bags=4)
