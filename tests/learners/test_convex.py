"""Members with another loss or a lasso, against scikit-learn and a general solver."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, huber
from sklearn.linear_model import ElasticNet, LogisticRegression

from bagrisk import RunError
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.convex import newton
from bagrisk.learners.convex import solver as members
from bagrisk.learners.convex.learner import Convex
from bagrisk.learners.losses import LOGISTIC, SQUARED, Huber
from bagrisk.linalg.design import Design

N = 60
SHAPES = pytest.mark.parametrize("d", [8, 150], ids=["tall", "wide"])


@pytest.fixture(params=["descent", "newton"], autouse=True)
def route(request, monkeypatch):
    if request.param == "newton":
        monkeypatch.setattr(members, "ROUGH_STEPS", 0)


def data(d, labels=False, seed=0):
    rng = np.random.default_rng([seed, d])
    x = rng.standard_normal((N, d)) * rng.uniform(0.5, 2, d)
    scores = x[:, :3] @ [0.5, -0.4, 0.2]
    y = np.sign(scores + rng.logistic(size=N)) if labels else scores + rng.standard_t(2, N)
    weights = [np.ones(N), rng.poisson(1.5, N) * 1.0, rng.exponential(size=N)]
    return x, y, [Bag(w) for w in weights]


def solved(loss, ridge, lasso, x, y, bags):
    fits = Convex(ridge, loss, lasso).simplified().fit(Design(x), y[:, None], bags, None)
    return [fit.slopes[:, 0] for fit in fits]


def assert_close(ours, theirs):
    assert np.linalg.norm(ours - theirs) <= 1e-6 * np.linalg.norm(theirs)


@pytest.mark.slow
@SHAPES
@pytest.mark.parametrize(("ridge", "lasso"), [(0, 0.5), (0.1, 0.3), (0, 0.05)])
def test_the_lasso_and_the_elastic_net_match_scikit_learn(d, ridge, lasso):
    x, y, bags = data(d)
    for bag, ours in zip(bags, solved(SQUARED, ridge, lasso, x, y, bags), strict=True):
        total = ridge + lasso / d**0.5
        options = {"fit_intercept": False, "tol": 1e-13, "max_iter": 10**6}
        theirs = ElasticNet(total / bag.weights.mean(), l1_ratio=1 - ridge / total, **options)
        assert_close(ours, theirs.fit(x, y, bag.weights).coef_)
        assert np.array_equal(ours == 0, theirs.coef_ == 0)


@pytest.mark.parametrize(("d", "ridge"), [(4, 0), (8, 0.02), (150, 0.02), (150, 1e-4)])
def test_logistic_regression_matches_scikit_learn(d, ridge):
    x, y, bags = data(d, labels=True)
    options = {"fit_intercept": False, "tol": 1e-13, "solver": "newton-cholesky"}
    theirs = LogisticRegression(C=1 / (N * (ridge or 1e-15)), **options)
    for bag, ours in zip(bags, solved(LOGISTIC, ridge, 0, x, y, bags), strict=True):
        assert_close(ours, theirs.fit(x, y, bag.weights).coef_[0])


def by_general_solver(labels, ridge, lasso, x, y, weights):
    """L-BFGS-B on b = b⁺ − b⁻, restarted about its answer, since it stops on the value's digits."""
    d, penalty = x.shape[1], lasso / x.shape[1] ** 0.5

    def objective(parts):
        b = parts[:d] - parts[d:]
        u = x.astype(np.longdouble) @ b
        if labels:
            losses, slopes = np.log1p(np.exp(-y * u)), -y * expit(-y * u)
        else:
            slopes = np.clip(u - y, -1, 1)
            losses = slopes * (u - y - slopes / 2)
            assert np.allclose(losses.astype(float), huber(1, (u - y).astype(float)))
        parts = parts.astype(np.longdouble)
        value = (
            weights @ losses / N + ridge / 2 * b @ b.astype(np.longdouble) + penalty * parts.sum()
        )
        gradient = (weights * slopes) @ x / N + ridge * b
        return value, (np.r_[gradient, -gradient] + penalty).astype(float)

    parts = np.zeros(2 * d)
    for _ in range(3):
        level = objective(parts)[0]

        def above(point, level=level):
            value, gradient = objective(point)
            return float(value - level), gradient

        options = {"ftol": 0, "gtol": 1e-12, "maxcor": 30}
        parts = minimize(above, parts, jac=True, bounds=[(0, None)] * 2 * d, options=options).x
    return parts[:d] - parts[d:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "labels", "ridge", "lasso"),
    [(8, False, 0, 0), (150, False, 0.05, 0)]
    + [(d, labels, ridge, 0.2) for d in (8, 150) for labels, ridge in ((0, 0), (0, 0.1), (1, 0))],
)
def test_huber_and_the_logistic_lasso_match_a_general_solver(d, labels, ridge, lasso):
    x, y, bags = data(d, labels)
    ours = solved(LOGISTIC if labels else Huber(1), ridge, lasso, x, y, bags)[2]
    assert_close(ours, by_general_solver(labels, ridge, lasso, x, y, bags[2].weights))


def test_a_member_with_its_own_columns_or_a_sketch_fits_what_it_sees():
    x, y, bags = data(20)
    rng, weights = np.random.default_rng(1), bags[1].weights
    for member in (
        Bag(weights, columns=np.arange(3, 12)),
        Bag(weights, column_sketch=rng.standard_normal((20, 9))),
        Bag(sketch=rng.standard_normal((N, N)) / 8, columns=np.arange(9)),
    ):
        seen, target, used = member.view(x, y)
        alone = solved(Huber(), 0.1, 0.3 * (9 / 20) ** 0.5, seen, target, [Bag(used)])[0]
        ours = solved(Huber(), 0.1, 0.3, x, y, [member])[0]
        assert_close(ours, member.expanded(alone[:, None], 20)[:, 0])


def test_an_empty_bag_and_a_large_lasso_give_zero():
    x, y, bags = data(8)
    assert not solved(Huber(), 0.1, 0, x, y, [Bag(np.zeros(N))])[0].any()
    assert not solved(Huber(), 0, 1e3, x, y, bags)[0].any()


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_the_units_of_the_response_do_not_matter(scale):
    x, y, bags = data(150)
    plain = solved(Huber(1), 0.1, 0.2, x, y, bags)[1]
    assert_close(solved(Huber(scale), 0.1, 0.2 * scale, x, scale * y, bags)[1] / scale, plain)


def test_no_minimiser_is_an_error():
    x, y, bags = data(8)
    with pytest.raises(RunError, match="separable"):
        solved(LOGISTIC, 0, 0, x, np.sign(x[:, 0]), bags)
    with pytest.raises(RunError, match="60 rows for 150 columns"):
        solved(Huber(), 0, 0, data(150)[0], y, bags[:1])


def test_a_solve_that_is_not_certified_is_an_error(monkeypatch):
    monkeypatch.setattr(members, "ROUGH_STEPS", 3)
    monkeypatch.setattr(newton, "_step", lambda problem, current, *_: (current, True))
    with pytest.raises(RunError, match="optimality conditions hold only to"):
        solved(SQUARED, 0, 0.5, *data(150))
