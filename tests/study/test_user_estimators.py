"""A user's estimator, sampling and formula are run as they meant them."""

import random
import tracemalloc
from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.decomposition import PCA
from sklearn.linear_model import OrthogonalMatchingPursuitCV, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagrisk

SMALL = {"n": 30, "gamma": 0.5, "bags": 2, "reps": 2}


@pytest.mark.parametrize("sampling", ["multinomial", "exponential"])
@pytest.mark.parametrize(
    ("bare", "wrap"),
    [
        (RidgeCV(fit_intercept=False), make_pipeline),
        (RidgeCV(fit_intercept=False), lambda model: make_pipeline(make_pipeline(model))),
        (Ridge(2.0), lambda model: GridSearchCV(model, {"alpha": [2.0]}, cv=2)),
    ],
)
def test_weights_reach_a_wrapped_estimator(sampling, bare, wrap):
    table = bagrisk.simulate(SMALL, sampling=sampling, member=[bare, wrap(bare)])
    assert table["risk"][1] == approx(table["risk"][0])


def test_a_step_that_takes_no_weights_still_sees_the_bootstrap():
    def pcr(X, y, weights):
        rows = np.arange(len(y)).repeat(weights.astype(int))
        axes = PCA(3).fit(X[rows]).components_
        return Ridge().fit(X[rows] @ axes.T, y[rows]).coef_ @ axes

    table = bagrisk.simulate(
        SMALL, sampling="multinomial", member=[pcr, make_pipeline(PCA(3), Ridge())]
    )
    assert table["norm2"][1] == approx(table["norm2"][0])


def test_rows_are_never_repeated_across_an_estimator_s_own_folds():
    with pytest.raises(bagrisk.InputError, match="takes no sample_weight"):
        bagrisk.simulate(SMALL, sampling="multinomial", member=OrthogonalMatchingPursuitCV())


def shuffled_half(X, y, weights):
    rows = next(KFold(2, shuffle=True).split(X))[0]
    return X[rows].T @ y[rows] / len(y) * random.uniform(0.5, 1)


@pytest.mark.parametrize(
    "member", [shuffled_half, RidgeCV(np.geomspace(0.1, 100, 4), cv=KFold(2, shuffle=True))]
)
def test_global_randomness_is_seeded_and_put_back(member):
    before = random.getstate()
    first, second = (bagrisk.simulate(SMALL, member=member, reps=1)["risk"][0] for _ in range(2))
    assert (first, random.getstate()) == (second, before)


def test_a_member_that_keeps_state_is_refused():
    start = [0.0]

    def warm(X, y, weights):
        start[0] = start[0] / 2 + X.T @ y / len(y)
        return start[0]

    def unseeded(X, y, weights):
        return np.random.default_rng().standard_normal(X.shape[1])

    for member in (warm, unseeded):
        with pytest.raises(bagrisk.InputError, match="another fit when it is called again"):
            bagrisk.simulate(SMALL, member=member)


def test_a_pipeline_s_memory_does_not_grow_as_d_squared():
    member = make_pipeline(StandardScaler(), Ridge())
    tracemalloc.start()
    bagrisk.simulate({"n": 20, "d": 4000, "reps": 1, "response": "logistic"}, member=member)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 3


def test_members_of_one_name_are_told_apart():
    def scaled(X, y, weights, k=1):
        return X.T @ y / len(y) / k

    members = [
        *(partial(scaled, k=k) for k in (1, 2, 3)),
        lambda *a: scaled(*a),
        lambda *a: 0 * scaled(*a),
    ]
    names = ["scaled(k=1)", "scaled(k=2)", "scaled(k=3)", "<lambda>", "<lambda> (2)"]
    assert bagrisk.simulate(SMALL, member=members)["member"].tolist() == names
    figure = bagrisk.plot(SMALL, member=members, gamma=[0.5, 1], plot={"x": "gamma"})
    assert set(names) <= {text.get_text() for text in figure.legends[-1].get_texts()}


def test_a_formula_gets_the_true_eigenvalues_and_signal():
    variances, signal = np.array([[1.0, 2, 3], [3, 6, 1]]), np.array([3.0, 0, 4])
    found = bagrisk.theory({"profile": variances}, formula=lambda eigenvalues: eigenvalues[1])
    assert found["formula_risk"][0] == 4
    found = bagrisk.theory({"signal": signal}, formula=lambda signal: signal @ signal)
    assert found["formula_risk"][0] == 25


class First(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return np.arange(n) < round(self.theta * n)


class Window(First):
    def draw(self, rng, n):
        return np.roll(super().draw(rng, n), rng.integers(n))


class Favouring(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return rng.random(n) < self.theta + np.linspace(-0.3, 0.3, n)


class Complement(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return rng.random(n) > self.theta


class Doubled(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return 2 * (rng.random(n) < self.theta)


class AnyShare(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return rng.random(n) < self.theta + rng.choice([-0.25, 0.25])


class Global(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return np.array([random.random() < self.theta for _ in range(n)])


class Sketch(bagrisk.RatioSampling):
    mixes_rows = True

    def draw(self, rng, n):
        return np.linalg.qr(rng.standard_normal((n, round(self.theta * n))))[0].T


class SameSketch(Sketch):
    def draw(self, rng, n):
        return super().draw(np.random.default_rng(0), n)


@pytest.mark.parametrize(
    ("sampling", "cause"),
    [
        (First, "favour the same rows"),
        (Favouring, "favour the same rows"),
        (SameSketch, "favour the same rows"),
        (Window, "in large blocks"),
        (Complement, "do not follow its law"),
        (Doubled, "do not follow its law"),
        (AnyShare, "do not all follow one law"),
    ],
)
def test_a_sampling_that_breaks_the_assumptions_gets_no_theory(sampling, cause):
    spec = {"n": 100, "gamma": 2, "bags": 10, "sampling": sampling, "reps": 2}
    with pytest.raises(bagrisk.InputError, match=cause):
        bagrisk.theory(spec)
    with pytest.warns(bagrisk.Note, match=cause):
        assert bagrisk.simulate(spec)["risk"][0] > 0


@pytest.mark.parametrize("n", [5, 100, 3000])
@pytest.mark.parametrize(("sampling", "bags"), [(Global, 10), (Sketch, 10), (First, 1)])
def test_a_sampling_that_keeps_them_has_ours(sampling, bags, n):
    spec = {"n": n, "gamma": 2, "bags": bags, "theta": [0.02, 0.5, 0.98]}
    assert bagrisk.theory(spec, sampling=sampling).risk.tolist() == approx(
        bagrisk.theory(spec).risk
    )


def test_a_sampling_that_keeps_state_is_refused():
    class Turns(bagrisk.RatioSampling):
        turn = 0

        def draw(self, rng, n):
            Turns.turn += 1
            return np.arange(n) % 5 == Turns.turn % 5

    with pytest.raises(bagrisk.InputError, match="other weights from the same seed"):
        bagrisk.simulate(SMALL, sampling=Turns)
