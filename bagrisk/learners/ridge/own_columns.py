"""The fit of a member that takes its own columns, and so can share no Gram matrix."""

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member
from bagrisk.learners.ridge.member import MemberFit, fit_dense
from bagrisk.linalg.design import Design


def fit_on_columns(design: Design, responses: Array, member: Member, penalty: float) -> MemberFit:
    """The ridge fit of least norm on XS, as coefficients of all d columns."""
    if member.weights is not None and member.columns is not None:
        # Whole columns lie together in Xᵀ, so this order of gathering is the quickest.
        features = design.transposed.take(member.columns, 0).take(member.rows, 1, mode="clip").T
        targets, weights = responses.take(member.rows, 0), member.weights[member.rows]
    else:
        features, targets, weights = member.view(design.matrix, responses)
        features, targets, weights = (part[weights > 0] for part in (features, targets, weights))
    if features.size == 0 or penalty == np.inf:
        return MemberFit(np.zeros((design.d, responses.shape[1])))
    if (weights != 1).any():
        roots = np.sqrt(weights)[:, None]
        features, targets = roots * features, roots * targets
    return MemberFit(member.expanded(fit_dense(features, targets, penalty), design.d))
