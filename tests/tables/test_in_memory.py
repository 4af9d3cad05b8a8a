"""A DataFrame's dtypes say what its columns are, and X may be sparse."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import bagrisk
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data

ONE_FIT = {"n": 150, "sampling": "none", "bags": 1, "ridge": 0.001, "reps": 4, "jobs": 1}


def coded(seed=0, rows=400):
    """The middle class lies 6 above the others, so as a number the code explains nothing."""
    rng = np.random.default_rng(seed)
    code, (x, noise) = rng.integers(1, 4, rows), rng.standard_normal((2, rows))
    return pd.DataFrame({"code": code, "x": x, "y": 6 * (code == 2) + x + noise})


def read(table, **flags):
    with InMemoryTable(table).as_file() as file:
        return read_training_data(file, ColumnFlags(["y"], **flags))[0]


def error(**settings):
    return bagrisk.simulate(**ONE_FIT, **settings)["test_error"].iloc[0]


@pytest.mark.parametrize("dtype", ["category", "string", str])
def test_codes_that_are_typed_as_classes_are_fitted_as_classes(dtype):
    table, test = (coded(seed).astype({"code": dtype}) for seed in (0, 1))
    assert error(data=table, target="y") == approx(1, abs=0.2)
    assert error(data=(table[["code", "x"]], table["y"])) == approx(1, abs=0.2)
    assert error(data=table, target="y", test_data=test[coded(1)["code"] > 1]) == (
        approx(1, abs=0.2)
    )


def test_a_dtype_is_part_of_a_table_s_identity():
    assert InMemoryTable(coded()) != InMemoryTable(coded().astype({"code": "category"}))


def test_a_table_that_is_all_strings_is_read_as_a_file_is():
    assert read(coded().astype(str)).columns == ["code", "x"]


def test_a_category_keeps_a_class_that_is_spelt_like_a_missing_cell():
    table = coded().assign(
        code=lambda t: pd.Categorical(t["code"].map({1: "EU", 2: "NA", 3: None}))
    )
    data = read(table, missing="drop")
    assert data.categories == {"code": ["EU", "NA"]}
    assert len(data.lines) == table["code"].count()


def test_a_category_may_name_the_groups_the_times_or_the_rows():
    table = coded().assign(
        set=pd.Categorical(np.arange(400) // 4), name=pd.Categorical(np.arange(400) * 7)
    )
    for data in (read(table, groups="set"), read(table, time="set")):
        assert (data.columns, data.categories) == (["code", "x"], {})
        assert data.held_out.partition.name == "set" and "name" in data.identifiers


def test_a_target_that_is_a_category_of_three_codes_is_refused():
    table = coded()
    with pytest.raises(bagrisk.InputError, match="a category of 3 classes"):
        error(data=(table[["x"]], table["code"].astype("category")))


def test_a_duration_is_a_number_of_days_and_a_period_is_a_date():
    table = coded(rows=40)
    table["wait"] = pd.to_timedelta(table.pop("x"), unit="D")
    table["quarter"] = pd.period_range("2001Q1", periods=40, freq="Q")
    data = read(table, time="quarter")
    assert data.rows.values[:, data.columns.index("wait")] == approx(coded(rows=40)["x"], abs=1e-5)
    assert np.diff(data.rows.times[:3]).tolist() == [90, 91]


def test_complex_numbers_are_refused():
    with pytest.raises(bagrisk.InputError, match="'x' holds complex numbers"):
        error(data=coded().astype({"x": complex}), target="y")


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_x_gives_what_the_dense_one_does(kind):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 5)) * (rng.random((300, 5)) < 0.4)
    y = x.sum(axis=1) + rng.standard_normal(300)
    found = error(data=(kind(x[:200]), y[:200]), test_data=(kind(x[200:]), y[200:]))
    assert found == error(data=(x[:200], y[:200]), test_data=(x[200:], y[200:]))


def test_a_sparse_x_that_is_too_large_to_be_made_dense_is_refused():
    with pytest.raises(bagrisk.InputError, match=r"would take 800\.0 GB"):
        error(data=(sparse.coo_array((10**5, 10**6)), np.zeros(10**5)))
