"""Weights reach any estimator that can take them, and copies of a row never leak."""

import numpy as np
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFECV, SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV, SGDRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bagrisk
from bagrisk import BaggedRidgeCV

pytestmark = pytest.mark.filterwarnings("ignore::bagrisk.Note")
ROWS = np.random.default_rng(0).standard_normal((120, 5))
TABLE = ROWS[:, :4], np.sign(ROWS @ [2, -2, 0.5, 0, 1])
SMALL = {"data": TABLE, "n": 40, "bags": 1, "reps": 2, "sampling": "multinomial"}
UNEVEN = ["multinomial", "exponential"]


def assert_same_fit(member, by_hand, **settings):
    def function(X, y, weights):
        kept = weights > 0
        fitted = by_hand(X[kept], y[kept], weights[kept])
        return getattr(fitted, "decision_function", fitted.predict)

    spec = SMALL | settings
    ours, theirs = bagrisk.simulate(spec, member=[member, function])["test_error"]
    assert ours == approx(theirs, rel=1e-5)


@pytest.mark.parametrize("sampling", UNEVEN)
def test_weights_reach_the_models_of_a_stack(sampling):
    stack = StackingRegressor([("a", Ridge(1)), ("b", Ridge(30))], cv=2)
    assert_same_fit(
        stack, lambda X, y, w: clone(stack).fit(X, y, sample_weight=w), sampling=sampling
    )


@pytest.mark.parametrize("sampling", UNEVEN)
@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_weights_reach_the_fits_and_the_scores_of_a_selection(sampling, scoring):
    def by_hand(X, y, weights):
        with config_context(enable_metadata_routing=True):
            model = Ridge().set_fit_request(sample_weight=True)
            scorer = get_scorer(scoring or "r2").set_score_request(sample_weight=True)
            return RFECV(model, cv=2, scoring=scorer).fit(X, y, sample_weight=weights)

    assert_same_fit(RFECV(Ridge(), cv=2, scoring=scoring), by_hand, sampling=sampling)


@pytest.mark.parametrize("sampling", UNEVEN)
@pytest.mark.parametrize(
    "wrap",
    [
        OneVsRestClassifier,
        lambda model: make_pipeline(FunctionTransformer(), OneVsRestClassifier(model)),
    ],
)
def test_one_against_the_rest_is_its_one_classifier(sampling, wrap):
    model = LogisticRegression(tol=1e-10)
    assert_same_fit(
        wrap(model), lambda X, y, w: clone(model).fit(X, y, sample_weight=w), sampling=sampling
    )


def test_weights_reach_a_model_that_selects_columns_for_another():
    def by_hand(X, y, weights):
        member = make_pipeline(SelectFromModel(Ridge(), threshold="median"), Ridge())
        return member.fit(
            X, y, selectfrommodel__sample_weight=weights, ridge__sample_weight=weights
        )

    member = make_pipeline(SelectFromModel(Ridge(), threshold="median"), Ridge())
    assert_same_fit(member, by_hand, sampling="exponential", n=8, bags=10)


def test_weights_reach_a_searched_pipeline_past_a_step_that_takes_none():
    def by_hand(X, y, weights):
        return make_pipeline(PCA(3), Ridge(9)).fit(X, y, ridge__sample_weight=weights)

    member = GridSearchCV(make_pipeline(PCA(3), Ridge()), {"ridge__alpha": [9]}, cv=2)
    assert_same_fit(member, by_hand)


def test_a_tuned_threshold_runs_on_weights():
    member = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5)
    assert bagrisk.simulate(SMALL, member=member)["error_rate"][0] < 0.4


@pytest.mark.parametrize(
    ("sampling", "cause"), [("multinomial", "would leak"), ("exponential", "not whole")]
)
def test_a_refusal_names_the_model_that_takes_no_weights(sampling, cause):
    stack = StackingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())])
    with pytest.raises(
        bagrisk.InputError, match=f"of KNeighborsRegressor takes no sample_weight.*{cause}"
    ):
        bagrisk.simulate(SMALL, member=stack, sampling=sampling)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(FunctionTransformer(), model),
        TransformedTargetRegressor,
        lambda model: VotingRegressor([("only", model)]),
    ],
)
def test_copies_of_a_row_are_left_out_together(wrap):
    model = BaggedRidgeCV(theta=1, ridge=[1e-4, 0.03, 1], standardize=False)

    def by_hand(X, y, weights):
        rows = np.arange(len(y)).repeat(weights.astype(int))
        return clone(model).fit(X[rows], y[rows], groups=rows)

    assert_same_fit(wrap(model), by_hand, n=12, bags=4)


@pytest.mark.parametrize(
    "model",
    [
        SGDRegressor(early_stopping=True, validation_fraction=0.3, random_state=0),
        GradientBoostingRegressor(n_estimators=20, n_iter_no_change=2, random_state=0),
    ],
)
def test_early_stopping_gets_weights_in_place_of_copies(model):
    member = make_pipeline(FunctionTransformer(), model)
    assert_same_fit(member, lambda X, y, w: clone(model).fit(X, y, sample_weight=w))


class Plain(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class LeavesOneOut(Plain):
    def fit(self, X, y):
        self.model_ = RidgeCV().fit(X, y)
        return self


class HoldsOut(Plain):
    def fit(self, X, y):
        X, held_X, y, held_y = train_test_split(X, y, random_state=0)
        fits = [Ridge(alpha).fit(X, y) for alpha in (0.1, 10)]
        self.model_ = max(fits, key=lambda fit: fit.score(held_X, held_y))
        return self


@pytest.mark.parametrize("model", [LeavesOneOut(), HoldsOut()])
def test_an_own_class_that_validates_itself_gets_no_copies(model):
    for member in (model, make_pipeline(StandardScaler(), PCA(3), model)):
        with pytest.raises(bagrisk.InputError, match=r"would leak.*sample_weight or groups"):
            bagrisk.simulate(SMALL, member=member)


def test_an_own_class_that_does_not_still_gets_them():
    assert_same_fit(Plain(), lambda X, y, w: Ridge().fit(X, y, sample_weight=w))
