"""A classifier's score, and the threshold on it at which its class changes.

The threshold is 0 for most classifiers, but not for all. An ensemble says 1 where its members' mean
score is above their mean threshold.
"""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.predictor import Function
from bagrisk.learners.user_predictions import probing

LEAST_MARGIN = 1e-12  # relative; at the threshold itself the class would be left to a guess
STRETCHES = (10, -10, 1000, -1000)  # of the rows about their mean, in search of the other class
STEPS, ROUNDS = 64, 4  # each round cuts the gap between the two classes into STEPS parts


def with_threshold(score: Function, label: Function, x: Array) -> Function:
    """Return a classifier's score as a predictor, with the threshold at which its class changes.

    `score` and `label` give the classifier's score and its class, and `x` holds its training rows.
    A score on the wrong side of the threshold for its label is mirrored to the label's side.
    """
    threshold = _threshold(score, label, x)
    least = LEAST_MARGIN * (1 + abs(threshold))

    def on_its_side(rows: Array) -> Array:
        margins = np.maximum(np.abs(score.predict(rows) - threshold), least)
        return threshold + np.where(label.predict(rows) > 0, margins, -margins)

    return Function(on_its_side, threshold)


def _threshold(score: Function, label: Function, x: Array) -> float:
    """Return the value of a classifier's score at which its predicted class changes.

    `score` and `label` predict a row's score and its class. The result is 0, unless the rows of `x`
    or rows found near the decision boundary show that the class changes at another score.
    """
    rows = np.vstack([x, *_rows_at_the_border(label, x)])
    scores, is_positive = score.predict(rows), label.predict(rows) > 0
    low = scores[~is_positive].max(initial=-np.inf)
    high = scores[is_positive].min(initial=np.inf)
    return float(np.clip(0.0, min(low, high), max(low, high)))


def _rows_at_the_border(label: Function, x: Array) -> list[Array]:
    """Return two very close rows that lie on opposite sides of a classifier's decision boundary.

    `label` predicts a row's class, and the search starts from the rows of `x`. The list is empty if
    the search finds only one class.
    """
    pair: list[Array] = []
    with probing():
        for stretch in (1, *STRETCHES):
            rows = np.vstack([x[:1], x + (stretch - 1) * (x - x.mean(axis=0))])
            if change := _first_change(label, rows):
                pair = change
                break
        for _ in range(ROUNDS if pair else 0):
            pair = _first_change(label, np.linspace(pair[0], pair[1], STEPS + 1)) or pair
    return pair


def _first_change(label: Function, rows: Array) -> list[Array]:
    """Return the first two consecutive `rows` that a classifier puts in different classes.

    `label` predicts a row's class. The list is empty if all the rows get the same class.
    """
    changes = np.flatnonzero(np.diff(label.predict(rows)[:, 0]))
    return list(rows[changes[0] : changes[0] + 2]) if len(changes) else []
