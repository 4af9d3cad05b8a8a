"""Finding the rows that belong together."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from bagrisk.tables import partitions, replicates
from bagrisk.tables.groups import Groups
from bagrisk.tables.leakage import RidgeProbe

pytestmark = pytest.mark.usefixtures("blank_figures")


def found(x, y):
    """The coarsest sets of like rows."""
    candidates = [one.groups for one in partitions.of_like_rows(x, x, y)]
    return [Groups.singles(len(y)), *candidates][-1]


def scans(samples, each, scatter=0.1, d=40, seed=0):
    """Spectra in a shuffled order, with each row's sample."""
    rng = np.random.default_rng(seed)
    of_row = rng.permutation(np.arange(samples).repeat(each))
    walks = rng.standard_normal((samples + len(of_row), d)).cumsum(axis=1)
    return walks[of_row] + scatter * walks[samples:], of_row, rng


@pytest.mark.parametrize("each", [2, 4, 6, 10])
@pytest.mark.parametrize("scatter", [0.02, 0.5])
def test_scans_of_one_sample_are_one_group(each, scatter):
    x, of_row, rng = scans(20, each, scatter)
    assert (
        found(x, rng.standard_normal(20)[of_row]).labels.tolist()
        == Groups.of(of_row).labels.tolist()
    )


@pytest.mark.parametrize(("samples", "classes"), [(20, 2), (30, 3), (6, 6)])
def test_scans_are_found_where_the_target_is_a_class(samples, classes):
    x, of_row, _ = scans(samples, 5)
    groups = found(x, of_row % classes * 1.0)
    assert len({*zip(of_row, groups.labels, strict=True)}) == samples  # no sample is split
    assert groups.count >= samples - 1  # two that are alike may merge, which is the safe side


@pytest.mark.parametrize("d", [1, 3, 10, 60])
@pytest.mark.parametrize("distance", [0, 2, 30])
def test_true_neighbours_of_one_class_stay_apart(d, distance):
    rng, y = np.random.default_rng(d), np.arange(200) % 2 * 1.0
    x = rng.standard_normal((200, d)) + distance * y[:, None]
    assert found(x, y).count == 200


def test_chance_ties_in_a_rounded_target_are_not_replicates():
    rng = np.random.default_rng(0)
    assert found(rng.standard_normal((300, 30)), rng.standard_normal(300).round(1)).count == 300


def test_a_designed_experiment_has_no_copies():
    x = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    assert found(x, np.random.default_rng(0).standard_normal(40)).count == 40


def test_the_same_features_measured_twice_are_one_group():
    rng = np.random.default_rng(0)
    x = np.tile(rng.integers(3, size=(20, 50)) * 1.0, (2, 1))
    assert found(x, rng.standard_normal(40)).labels.tolist() == [*range(20)] * 2


def test_a_tall_table_is_searched_in_blocks(monkeypatch):
    sizes, tree = [], replicates._spanning_tree
    monkeypatch.setattr(replicates, "_spanning_tree", lambda p: sizes.append(len(p)) or tree(p))
    x, of_row, rng = scans(2000, 3, d=10)
    assert found(x, rng.standard_normal(2000)[of_row]).count == 2000
    assert (max(sizes) <= replicates.BLOCK_ROWS, sum(sizes)) == (True, 6000)


def test_a_standard_error_counts_groups():
    values = np.array([1.0, 4, 2, 8, 5])
    tripled = Groups.of(np.arange(5).repeat(3)).mean_and_error(values.repeat(3))
    assert tripled == approx((4, values.std(ddof=1) / 5**0.5))


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        ([f"c{row // 4}" for row in range(48)], [12]),
        ([f"{row // 6}A" for row in range(48)], [8]),
        ([f"{row // 2}.5" for row in range(48)], [24]),
        (["m", "f"] * 24, []),
        (list(map(str, range(48))), []),
        (["0"] * 24 + [str(row // 2) for row in range(24)], []),
    ],
)
def test_which_columns_are_tried(cells, counts):
    found = partitions.of_columns({"a": cells}, [], np.arange(48.0))
    assert [one.groups.count for one in found] == counts


@pytest.mark.parametrize(("n", "d", "size"), [(60, 3, 6), (60, 3, 2), (30, 80, 3)])
def test_the_probe_s_held_out_error_is_that_of_refitting(n, d, size):
    rng, groups = np.random.default_rng(0), Groups.of(np.arange(n) % (n // size - 1))
    x = rng.standard_normal((n, d)) * rng.uniform(1, 9, d)
    y = x[:, :3].sum(axis=1) + 3 * rng.standard_normal(n)
    x, alphas = x / x.std(axis=0), n * d * np.geomspace(1e-9, 10, 31)
    best = Ridge(RidgeCV(alphas).fit(x, y).alpha_)
    theirs = cross_val_predict(best, x, y, groups=groups.labels, cv=LeaveOneGroupOut())
    assert RidgeProbe(x, y).held_out_error(groups) == approx(np.mean((y - theirs) ** 2), rel=1e-5)
