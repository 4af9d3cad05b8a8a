"""An estimator is measured by what it predicts, and is never blamed for rows that we made up."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
)
from sklearn.svm import SVC

import bagrisk

pytestmark = pytest.mark.filterwarnings("ignore::bagrisk.Note")
NORMAL = np.random.default_rng(0).standard_normal((400, 4))
LABELS = np.sign(NORMAL @ [1, -1, 0.5, 1])
TWO_CLASSES = {"data": (NORMAL[:, :3], LABELS), "n": 60, "reps": 2}
ONE_FIT = {"sampling": "none", "bags": 1}


def by_its_predict(estimator):
    return lambda X, y, weights: clone(estimator).fit(X, y).predict


def unscaled(x, y):
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    data = {"file": table, "target": "y", "standardize": False}
    return ONE_FIT | {"data": data, "n": 60, "reps": 2}


class Contrary(LogisticRegression):
    """No threshold on its score gives its classes."""

    def predict(self, X):
        return np.where(X[:, 2] > 0, super().predict(X), 1)


@pytest.mark.parametrize(
    "classifier",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.95),
        FixedThresholdClassifier(
            LogisticRegression(C=0.01), threshold=0.75
        ),  # one class in training
        FixedThresholdClassifier(LogisticRegression(), threshold=2),
        make_pipeline(StandardScaler(), FixedThresholdClassifier(SVC(), threshold=-0.8)),
        FixedThresholdClassifier(
            GradientBoostingClassifier(n_estimators=3, max_depth=1), threshold=0.6
        ),
        TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2, thresholds=7),
        BaggingClassifier(SVC(), 3, random_state=0),
        Contrary(),
    ],
)
def test_a_classifier_s_error_rate_is_that_of_its_predict(classifier):
    members = [classifier, by_its_predict(classifier)]
    ours, theirs = bagrisk.simulate(TWO_CLASSES | ONE_FIT, member=members)["error_rate"]
    assert ours == approx(theirs)


@pytest.mark.parametrize("threshold", [0.5, 0.95])
@pytest.mark.parametrize(
    "spec", [TWO_CLASSES, {"n": 30, "d": 60, "response": "logistic", "r": 3, "reps": 1}]
)
def test_a_bag_puts_the_threshold_on_its_members_mean_score(spec, threshold):
    def beyond(X, y, weights):
        score = LogisticRegression().fit(X[weights > 0], y[weights > 0]).decision_function
        return lambda rows: score(rows) - np.log(threshold / (1 - threshold))

    member = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    table = bagrisk.simulate(spec, bags=3, member=[member, beyond])
    # On made-up rows the first is exact, and the second comes from a sample of test rows.
    assert table["error_rate"][0] == approx(
        table["error_rate"][1], abs=1e-9 if "data" in spec else 0.02
    )


@pytest.mark.parametrize(
    "spec", [TWO_CLASSES, {"n": 60, "d": 4, "response": "logistic", "reps": 1}]
)
def test_a_threshold_changes_only_the_error_rate(spec):
    members = [LogisticRegression(), FixedThresholdClassifier(LogisticRegression(), threshold=0.95)]
    table = bagrisk.simulate(spec, bags=3, column_share=0.7, member=members)
    assert table["log_loss"][1] == approx(table["log_loss"][0])
    assert table["error_rate"][1] > table["error_rate"][0] + 0.05


@pytest.mark.parametrize("rare", [1, -1])
@pytest.mark.parametrize(
    "classifier",
    [SVC(), make_pipeline(StandardScaler(), LogisticRegression()), GridSearchCV(SVC(), {"C": [1]})],
)
def test_a_bag_of_one_class_predicts_that_class(classifier, rare):
    labels = np.where(np.arange(400) < 4, rare, -rare)
    spec = {"data": (NORMAL, labels), "n": 10, "theta": 0.5, "bags": 3, "reps": 2}
    assert bagrisk.simulate(spec, member=classifier)["error_rate"][0] == approx(4 / 390)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        PoissonRegressor(),
        GammaRegressor(),
        TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp),
        make_pipeline(PowerTransformer("box-cox"), Ridge()),
        make_pipeline(FunctionTransformer(np.log), Ridge()),
        make_pipeline(OneHotEncoder(), Ridge()),
    ],
)
def test_an_estimator_may_take_only_positive_data(estimator):
    x = np.digitize(NORMAL[:, :3], [-0.5, 0.5]) + 1.0
    spec = unscaled(x, np.exp(x[:, 0] / 2 + NORMAL[:, 3] / 4))
    table = bagrisk.simulate(spec, member=[estimator, by_its_predict(estimator)])
    assert table["test_error"][0] == approx(table["test_error"][1])


def test_a_classifier_may_take_only_positive_columns():
    classifier = make_pipeline(
        FunctionTransformer(np.log),
        FixedThresholdClassifier(LogisticRegression(C=0.01), threshold=0.7),
    )
    spec = unscaled(np.exp(NORMAL[:, :3]), LABELS)
    table = bagrisk.simulate(spec, member=[classifier, by_its_predict(classifier)])
    assert table["error_rate"][0] == approx(table["error_rate"][1])


def test_a_failure_on_the_user_s_own_rows_is_still_reported():
    class Broken(Ridge):
        def predict(self, X):
            raise KeyError("mine")

    with pytest.raises(bagrisk.InputError, match="KeyError: 'mine'"):
        bagrisk.simulate(TWO_CLASSES, member=Broken())
