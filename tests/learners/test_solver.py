"""The fast solver against the slow one, and on inputs that trip others."""

from itertools import islice, product

import numpy as np
import pytest
from pytest import approx

from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS
from bagrisk.ensembles.orthonormal import orthonormal_columns
from bagrisk.learners.ridge.deletion import fit_all_rows, suits_deletion
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from tests.learners.slow import slow_coefficients
from tests.scenarios import EVERY_SAMPLING, ILL_CONDITIONED, bagged_coefficients, bags_of, scenario


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("d", [1, 5, 17, 18, 19, 29, 30, 70])  # bags have about 18 of the 30 rows
@pytest.mark.parametrize("ridge", [0, 0.2])
def test_fast_equals_slow(sampling, d, ridge):
    rng = np.random.default_rng(d)
    x, y = rng.standard_normal((30, d)), rng.standard_normal((30, 3))
    members = [sampling.bag(rng, 30) for _ in range(6)]
    slow = slow_coefficients(x, y, members, ridge)
    assert bagged_coefficients(x, y, members, ridge) == approx(slow, abs=1e-8 * np.abs(slow).max())


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("d", [12, 50])
def test_rows_of_low_rank(sampling, d):
    rng = np.random.default_rng(d)
    x, y = rng.standard_normal((30, 4)) @ rng.standard_normal((4, d)), rng.standard_normal((30, 1))
    members = [sampling.bag(rng, 30) for _ in range(4)]
    assert bagged_coefficients(x, y, members) == approx(slow_coefficients(x, y, members, 0))


def test_an_empty_bag_is_zero():
    members = [Bag(np.zeros(2)), Bag(np.ones(2))]
    assert bagged_coefficients(np.eye(2), [[2.0], [4.0]], members).ravel() == approx([1, 2])


def test_an_ensemble_has_the_same_bits_inside_a_larger_one():
    rng = np.random.default_rng(0)
    design, y = Design(rng.standard_normal((30, 18))), rng.standard_normal((30, 2))
    members = list(map(Bag, 1.0 * (rng.random((9, 30)) < 0.6)))
    alone = Ridge().fit_ensembles(design, y, members, [4])[4].slopes
    assert np.array_equal(alone, Ridge().fit_ensembles(design, y, members, [1, 4, 9])[4].slopes)


@pytest.mark.parametrize(("x", "y", "penalty", "right"), ILL_CONDITIONED)
def test_ill_conditioned_rows(x, y, penalty, right):
    found = bagged_coefficients(x, np.c_[y], [Bag(np.ones(2))], penalty / 2)
    assert found.ravel() == approx(right, rel=1e-9)


def test_single_precision_input_is_solved_in_double():
    x = np.array([[1, 1, 0], [1, 1 + 2**-12, 0]], dtype=np.float32)
    y = np.array([[0], [2**-12]], dtype=np.float32)
    found = bagged_coefficients(x, y, [Bag(np.ones(2))], 1e-12 / 2)
    assert found.ravel() == approx([-0.99993, 0.99993, 0], abs=1e-5)


@pytest.mark.parametrize("d", [14, 60])
@pytest.mark.parametrize("ridge", [0, 1e-9, 0.3])
@pytest.mark.parametrize("spread", [1, 30, 1e3, 1e6])
def test_deleting_rows_is_accurate_or_not_used(d, ridge, spread):
    rng = np.random.default_rng(1)
    left, _, right = np.linalg.svd(rng.standard_normal((30, d)), full_matrices=False)
    x, y = left * np.geomspace(1, 1 / spread, len(right)) @ right, rng.standard_normal((30, 1))
    members = list(map(Bag, 1.0 * (rng.random((8, 30)) < 0.75)))
    assert all(suits_deletion(Design(x), member, 30 * ridge) for member in members[1:3])
    assert (fit_all_rows(Design(x), y, 30 * ridge) is None) == (spread > 30 and ridge < 0.3)
    slow = slow_coefficients(x, y, members, ridge)
    assert bagged_coefficients(x, y, members, ridge) == approx(slow, abs=1e-7 * np.abs(slow).max())


def test_deleting_the_only_row_that_sees_a_column():
    x = np.c_[np.random.default_rng(0).standard_normal((8, 2)), np.eye(8)[0]]
    y, members = (
        np.arange(1.0, 9)[:, None],
        list(map(Bag, [np.ones(8), 1 - np.eye(8)[0], 1 - np.eye(8)[1]])),
    )
    assert bagged_coefficients(x, y, members) == approx(slow_coefficients(x, y, members, 0))


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("name", COLUMN_SAMPLINGS)
def test_own_columns_fast_equals_slow(sampling, name):
    for d, rank, ridge in product([1, 10, 36, 90], [3, 99], [0, 0.2]):
        rng = np.random.default_rng(d)
        x = rng.standard_normal((30, min(rank, d))) @ rng.standard_normal((min(rank, d), d))
        y = rng.standard_normal((30, 2))
        found = scenario(d / 30, n=30, sampling=sampling, column_share=0.5, column_sampling=name)
        members = list(islice(bags_of(found, Streams(0, 0)), 4))
        slow = slow_coefficients(x, y, members, ridge)
        assert bagged_coefficients(x, y, members, ridge) == approx(
            slow, abs=1e-7 * np.abs(slow).max()
        )


@pytest.mark.parametrize("size", [2, 30, 200])
def test_the_quick_test_of_a_factor_passes_none_that_lapack_would_refuse(size):
    rng = np.random.default_rng(size)
    for least in np.geomspace(1e-14, 1e-3, 45):
        basis = np.linalg.qr(rng.standard_normal((size, size)))[0]
        matrix = basis * np.r_[least, np.ones(size - 1)] @ basis.T
        factor = np.asfortranarray(np.linalg.cholesky(matrix))
        is_safe = cholesky.least_eigenvalue(factor) > matrix.trace() / cholesky.LARGEST_CONDITION
        assert (cholesky.factorise(matrix.T) is not None) == is_safe


@pytest.mark.parametrize("shape", [(1, 1), (5, 0), (40, 24), (40, 40), (300, 300)])
def test_orthonormal_columns_span_the_matrix_even_if_it_is_square(shape):
    matrix = np.random.default_rng(0).standard_normal(shape)
    basis = orthonormal_columns(matrix)
    assert basis.T @ basis == approx(np.eye(shape[1]), abs=1e-13)
    assert basis @ (basis.T @ matrix) == approx(matrix, abs=1e-12)


def test_a_weighted_bag_is_found_by_deletion_only_where_it_interpolates():
    rng = np.random.default_rng(0)
    bag = Bag(rng.poisson(1.5, 30).astype(float))
    wide, tall = (Design(rng.standard_normal((30, d))) for d in (60, 28))
    assert suits_deletion(wide, bag, 0.0)
    assert not (suits_deletion(wide, bag, 0.1) or suits_deletion(tall, bag, 0.0))
