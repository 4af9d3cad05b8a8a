"""The bagged estimator: the mean of its members' coefficients."""

import hashlib
from collections.abc import Collection, Iterable
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.estimator.design import Design
from bagrisk.estimator.members import MemberFit, fit_member
from bagrisk.model.arrays import Array

REMEMBERED_MEMBERS = 512


def nested_ensembles(
    design: Design, responses: Array, members: Iterable[Array], ridge: float, sizes: Collection[int]
) -> dict[int, Array]:
    """For each size B, the mean coefficients (d, k) of the first B members, at the penalty λ.

    Members are added in order, so an ensemble's bits do not depend on the other sizes. Those
    solved through the Gram matrix are added as α's, and multiplied by Xᵀ once.
    """
    duals = np.zeros(responses.shape)
    primals = np.zeros((design.d, responses.shape[1]))
    solved: dict[bytes, MemberFit] = {}
    means = {}
    for count, member in enumerate(islice(members, max(sizes)), 1):
        identity = hashlib.sha256(member.tobytes()).digest()
        fit = solved.get(identity) or fit_member(design, responses, member, design.n * ridge)
        if len(solved) < REMEMBERED_MEMBERS:
            solved[identity] = fit
        if fit.rows is None:
            primals += fit.values
        else:
            duals[fit.rows] += fit.values
        if count in sizes:
            means[count] = (primals + (duals.T @ design.matrix).T) / count
    return means


def bagged_coefficients(
    features: ArrayLike, responses: ArrayLike, members: Collection[Array], ridge: float = 0.0
) -> Array:
    """The ensemble's coefficients (d, k) for X of shape (n, d) and Y of shape (n, k)."""
    size, targets = len(members), np.asarray(responses, dtype=np.float64)
    return nested_ensembles(Design(features), targets, members, ridge, [size])[size]
