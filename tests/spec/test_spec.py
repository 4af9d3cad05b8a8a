"""From a spec to its cases."""

import json
import re
import shutil
from math import inf
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from ruamel.yaml import YAML

import bagrisk
from bagrisk.commands import starter
from bagrisk.files.documents import Place, from_python
from bagrisk.spec.document import read_spec
from bagrisk.spec.experiments import bundled
from bagrisk.spec.schema import spec_schema
from bagrisk.spec.settings import FLAGS, KEYS

VALIDATOR = jsonschema.Draft7Validator(json.loads(json.dumps(spec_schema(), allow_nan=False)))


@pytest.fixture
def theory(folder):
    def of(text, encoding="utf-8", **flags):
        Path("spec.yaml").write_bytes(text.encode(encoding))
        return bagrisk.theory("spec.yaml", **flags)

    return of


def test_numbers_are_read_as_people_mean_them(theory):
    table = theory("gamma: 2\nridge: [1e-3, 1.0e3]\nseed: 010\nbags: [inf, .inf, Infinity, 1e2]")
    assert table[["ridge", "bags"]].to_numpy().tolist() == [
        [1e-3, inf],
        [1e-3, 100],
        [1e3, inf],
        [1e3, 100],
    ]
    assert set(table["seed"]) == {10}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_letter_case(theory, encoding):
    table = theory("Label: 5 €\r\nGAMMA: 2\r\nSampling: Multinomial\r\n", encoding)
    assert table[["label", "gamma", "sampling"]].to_numpy().tolist() == [["5 €", 2, "multinomial"]]


def test_ranges(theory):
    table = theory(
        "gamma: [{from: 0.1, to: 0.3, points: 3}, {from: 1, to: 100, points: 3, scale: log}]"
    )
    assert table["gamma"].tolist() == [0.1, 0.2, 0.3, 1, 10, 100]
    assert theory("gamma: 2\nbags: {from: 1, to: 3, points: 9}")["bags"].tolist() == [1, 2, 3]
    swept = theory("gamma: 0.1\ncovariance: {ar1: {from: -0.3, to: 0.6, points: 4}}")
    assert swept["covariance.ar1"].tolist() == [-0.3, 0, 0.3, 0.6]
    assert swept["covariance"][0] == "{ar1: -0.3}"


def test_cases_override_and_null_removes(theory):
    table = theory("gamma: 2\nridge: 1\ncases:\n- {}\n- {ridge: null, bags: 3}")
    assert table[["ridge", "bags"]].to_numpy().tolist() == [[1, 1], [0, 3]]


def test_merge_keys(theory):
    table = theory("cases:\n- &a {gamma: 2, bags: 3}\n- {<<: *a, bags: 4}")
    assert table[["gamma", "bags"]].to_numpy().tolist() == [[2, 3], [2, 4]]


def test_a_sampling_with_its_own_ratio_runs_once(theory):
    law = "{values: [0, 2], probabilities: [0.25, 0.75]}"
    table = theory(f"gamma: 2\nsampling: [bernoulli, jackknife, {law}]\ntheta: [0.2, 0.6]")
    assert table["theta"].tolist() == [0.2, 0.6, 1, 0.75]
    assert table["sampling"][3] == law
    assert np.isnan(table["rescaled_train_error"][2])


def test_a_flag_replaces_its_setting_everywhere_and_cases_merge(theory):
    table = theory("gamma: 2\ncases: [{theta: 0.2}, {theta: 0.6}]", theta=0.4)
    assert table["theta"].tolist() == [0.4]
    assert len(theory("gamma: [1, 2]\ntheta: [0.2, 0.3]", sampling="none", profile="mnist")) == 1


def test_best_stays_in_its_column():
    row = bagrisk.theory(gamma=2, r=2, sampling="none", ridge="best", bags=1).iloc[0]
    assert (row["ridge"], row["ridge_used"]) == ("best", approx(0.5, rel=1e-8))


def test_python_values():
    table = bagrisk.theory({"gamma": np.array([0.5, 2])}, bags=range(1, 3), ridge=np.float32(0.5))
    assert len(table) == 4
    with pytest.raises(bagrisk.InputError, match=r"thetta: unknown key \(did you mean theta"):
        bagrisk.theory(thetta=0.5)


def test_files_fix_d_and_r_and_are_found_beside_the_spec(folder):
    home = folder / "study"
    home.mkdir()
    covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(30), np.arange(30)))
    np.savetxt(home / "cov.csv", covariance, delimiter=",")
    np.savetxt(home / "beta.txt", 3 * np.linalg.eigh(covariance)[1][:, -1])
    (home / "s.yaml").write_text("n: 20\ncovariance: {file: cov.csv}\nsignal: {file: beta.txt}")
    found = bagrisk.theory(home / "s.yaml")
    named = bagrisk.theory(n=20, gamma=1.5, r=3, bags=1, covariance={"ar1": 0.5}, signal={"top": 1})
    columns = ["gamma", "r", "risk", "norm2"]
    pd.testing.assert_frame_equal(found[columns], named[columns], rtol=1e-10)


def test_a_profile_from_a_file(folder):
    Path("p.csv").write_text("2,0,4\n1,0,1\n")
    Path("q.csv").write_text("1,0,2,1,0,2\n1.5,0,1.5,1.5,0,1.5\n1.5,0,1.5,1.5,0,1.5\n")
    shaped = {"file": "p.csv", "normalize": True, "tile": 2, "shares": [0.333333, 0.666667]}
    table = bagrisk.theory(profile=[shaped, {"file": "q.csv"}], n=4, bags=1)
    assert table["risk"][0] == approx(table["risk"][1], rel=1e-5)
    assert table["gamma"].tolist() == [1.5, 1.5]
    assert "norm2" not in table


@pytest.mark.parametrize("path", [*bundled().values(), Path(starter.__file__).with_suffix(".yaml")])
def test_the_schema_accepts_every_bundled_spec(path):
    VALIDATOR.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    ("spec", "is_valid"),
    [
        ({"thetta": 1}, False),
        ({"theta": 2}, False),
        ({"cases": [{"sampling": "x"}]}, False),
        ({"n": 2.5}, False),
        ({"gamma": {"from": 1}}, False),
        ({"bags": inf}, True),
    ],
)
def test_the_schema(spec, is_valid):
    assert VALIDATOR.is_valid(spec) == is_valid


def mappings(**values):
    return st.fixed_dictionaries({}, optional=values)


# The schema cannot know the names in a plugin.
WITHOUT_CODE = [name for name in FLAGS if name not in ("formula", "member")]
NUMBERS = st.sampled_from([0, 1, 2, 3.0, 0.5, 2.5, -1, 1e-40, 1e31, inf])
NAMES = "best inf mnist none identity random student relu surrogate risk gamma log theory x"
SCALARS = NUMBERS | st.sampled_from([*NAMES.split(), True, None])
RANGES = st.builds(
    lambda span, fault: {k: v for k, v in (span | fault).items() if v is not None},
    st.just({"from": 1, "to": 1, "points": 3}),
    mappings(**{"from": NUMBERS, "points": NUMBERS | st.none(), "scale": st.just("log")}),
)
ONES = SCALARS | RANGES
FORMS = st.dictionaries(
    st.sampled_from(["ar1", "power_law", "top", "eigenvalues", "polynomial", "name", "tile"]),
    ONES | st.lists(SCALARS, max_size=2),
    min_size=1,
    max_size=2,
)
VALUES = ONES | FORMS | st.lists(ONES | FORMS, max_size=2)
BLOCKS = st.dictionaries(st.sampled_from(WITHOUT_CODE), VALUES, min_size=1, max_size=1)
PANELS = mappings(
    kind=st.sampled_from(["line", "table", "heatmap", "profile"]),
    x=st.sampled_from(["gamma", "risk"]),
    y=st.sampled_from(["theta", "risk", ["risk", "bias"], []]),
)
PANELS |= mappings(where=BLOCKS) | mappings(relative_to=BLOCKS | SCALARS)
PANELS |= mappings(ylim=st.sampled_from([1, [1], [1, 2]]))


@pytest.mark.slow
def test_the_schema_and_the_reader_agree():
    verdicts = []

    @settings(max_examples=700)
    @given(BLOCKS | mappings(cases=BLOCKS) | mappings(quick=BLOCKS) | mappings(plot=PANELS))
    def check(spec):
        try:
            read_spec(from_python(spec, Place("spec")), {})
        except bagrisk.InputError:
            verdicts.append(False)
        else:
            verdicts.append(True)
        assert VALIDATOR.is_valid(spec) == verdicts[-1]

    check()
    assert min(verdicts.count(True), verdicts.count(False)) > 60


WORDS = "0 1 2 0.5 -1 1e-3 1e400 inf nan best null true mnist none x log '' *a &a ! ² ."
INNER_KEYS = "cases plot quick from to points scale file ar1 top energy values x y where <<"
words, keys = st.sampled_from(WORDS.split()), st.sampled_from([*KEYS, *INNER_KEYS.split()])
nodes = st.recursive(
    words,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(keys, inner, max_size=3).map(
            lambda pairs: "{" + ", ".join(f"{k}: {v}" for k, v in pairs.items()) + "}"
        )
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(entries=st.dictionaries(keys, nodes, min_size=1, max_size=3))
def test_nonsense_is_refused_by_file_and_never_crashes(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "generated.yaml"
    lines = (f"{key}: {value}" for key, value in ({"gamma": "2"} | entries).items())
    path.write_text("\n".join(lines), encoding="utf-8")
    try:
        assert len(bagrisk.theory(path)) > 0
    except bagrisk.InputError as error:
        assert str(error).startswith(str(path))


ALLOWED = {
    "n": "30 1e3 [50,60]",
    "gamma": "0.1 1 [0.5,2] {from: 0.2,to: 3,points: 3}",
    "r": "0 3",
    "sigma": "0 1e-3",
    "covariance": "identity {ar1: [0,-0.5]} {power_law: 2} {eigenvalues: [0,1]}",
    "signal": "random {top: 1}",
    "sampling": "bernoulli multinomial gaussian",
    "theta": "0.1 0.5 best",
    "bags": "1 [2,inf] .inf",
    "ridge": "0 1e-9 5 inf",
    "delta": "0 1",
}


@pytest.mark.slow
@settings(max_examples=150)
@given(mappings(**{k: st.sampled_from(re.split("(?<!:) ", texts)) for k, texts in ALLOWED.items()}))
def test_any_allowed_values_give_numbers(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "allowed.yaml"
    lines = (f"{key}: {value}" for key, value in ({"gamma": "2"} | entries).items())
    path.write_text("\n".join(lines), encoding="utf-8")
    table = bagrisk.theory(path)
    assert (table[["bias", "variance", "norm2"]] >= 0).all(axis=None)
    assert table["risk"].tolist() == approx((table["bias"] + table["variance"]).tolist())


def test_the_first_release_s_record_gives_its_table_and_is_kept(cli):
    stored = {"run.json": "run_format_1.json", "theory.csv": "theory_format_1.csv"}
    Path("out").mkdir()
    for name, source in stored.items():
        shutil.copy(Path(__file__).with_name(source), Path("out", name))
    old = pd.read_csv("out/theory.csv")
    new = bagrisk.theory(json.loads(Path("out/run.json").read_text())["spec"])
    assert set(old) < set(new)
    assert new["risk"].tolist() == approx(old["risk"].tolist(), rel=1e-9)
    cli("theory --gamma 2 --out out")
    assert {path.name for path in Path("out/earlier").glob("*/*")} == set(stored)


def test_a_seed_that_moves_the_limit_is_used():
    spec = {"covariance": {"eigenvalues": [9, 1], "rotate": True}, "simulate": False, "n": 10}
    table = bagrisk.theory(spec, signal=np.eye(20)[0], seed=[1, 2])
    assert table["risk"].nunique() == 2
    with pytest.raises(bagrisk.InputError, match="seed: no case uses this"):
        bagrisk.theory(spec, gamma=2, seed=1)


def test_a_way_to_take_columns_needs_a_share_of_them():
    with pytest.raises(bagrisk.InputError, match=r"column_sampling: .* it needs a column_share"):
        bagrisk.theory(gamma=2, column_sampling="bernoulli")
    # A Gaussian sketch mixes all the columns, and a stored record states both settings.
    for more in (
        {"column_sampling": "gaussian"},
        {"column_sampling": "bernoulli", "column_share": 1},
    ):
        assert bagrisk.theory({"gamma": 2} | more)["risk"][0] > 0
