"""The command `forecast`, and the same from Python."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bagrisk
from bagrisk.commands.fit import forecast_sentences
from bagrisk.figures.drawing.forecast import draw_forecast
from bagrisk.forecasting.method import forecast_arrays
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data

COLUMNS = ["n", "ratio", "ratio_low", "ratio_high", "error"]


@pytest.fixture(autouse=True)
def blank_figure(monkeypatch, blank_figures):
    monkeypatch.setattr("bagrisk.figures.drawing.forecast.draw_forecast", lambda *_: Figure((1, 1)))


def made_up(rows=80, columns=8, signal=1.0):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    y = signal * x[:, :4].sum(axis=1) + rng.standard_normal(rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def in_groups():
    """Five scans of each of 16 samples, which a model can recognise."""
    table = made_up(16, 30, 0).iloc[np.arange(80) // 5].reset_index(drop=True)
    return (table + 0.05 * made_up(80, 30, 0)).assign(sample=[f"s{i // 5}" for i in range(80)])


def written(folder, name="outputs/t"):
    return pd.read_csv(folder / name / "forecast.csv")


def one_line(text):
    return " ".join(text.split())


def test_the_sentences_and_the_table_say_the_same(cli, folder):
    table = made_up()
    table.to_csv("t.csv", index=False)
    text, found = cli("forecast t.csv --target y").stdout, written(folder)
    assert list(found) == COLUMNS
    assert found["n"].tolist() == [160, 320, 640]
    expected = forecast_arrays(table.to_numpy()[:, :-1], table["y"].to_numpy())
    np.testing.assert_allclose(found["ratio"], expected.at([160, 320, 640]).ratio)
    np.testing.assert_allclose(found["error"], found["ratio"] * expected.today.error)

    falls = np.array(re.findall(r"(\d+)% lower \((\d+)% to (\d+)%\)", text), dtype=int)
    np.testing.assert_allclose(
        falls, 100 - 100 * found[["ratio", "ratio_high", "ratio_low"]], 0, 0.5
    )
    assert text.index("% lower") < text.index("RMSE")
    assert "no skill" not in text
    assert "extreme" not in text
    assert max(map(len, text.splitlines())) < 80
    assert (folder / "outputs/t/forecast.png").read_bytes().startswith(b"\x89PNG")


def test_the_figure_draws_the_ratios_in_their_range():
    table = made_up()
    forecast = forecast_arrays(table.to_numpy()[:, :-1], table["y"].to_numpy())
    asked = forecast.at([200, 640])
    (axes,) = draw_forecast(forecast, asked, "y").axes
    *_, curve, marks = axes.lines
    np.testing.assert_allclose(curve.get_xydata()[[0, -1]], [[80, 1], [640, asked.ratio[1]]])
    np.testing.assert_allclose(marks.get_ydata(), asked.ratio)
    band = axes.collections[0].get_paths()[0].vertices
    assert axes.get_ylim()[0] < band[:, 1].min() == pytest.approx(asked.low[1])


def test_python_gives_the_commands_table_for_a_path_a_frame_and_a_pair(cli, folder):
    table = made_up()
    table.to_csv("t.csv", index=False)
    cli("forecast t.csv --target y --n 640,81 --n 100,100")
    assert written(folder)["n"].tolist() == [81, 100, 640]
    x, y, n = table.drop(columns="y"), table["y"], np.array([81, 100, 640])
    for data in ("t.csv", folder / "t.csv", table):
        pd.testing.assert_frame_equal(bagrisk.forecast(data, "y", n), written(folder))
    for pair in ((x, y), (x.to_numpy(), y.tolist())):
        pd.testing.assert_frame_equal(bagrisk.forecast(pair, n=n), written(folder))
    assert bagrisk.forecast(table, "y", 100)["n"].tolist() == [100]


@pytest.mark.parametrize(
    ("n", "message"),
    [
        (641, "641 is more than 8 times the table's 80 rows.*give sizes from 81 to 640"),
        (80, "80 is not above the table's 80 rows"),
        ([160, 40], "40 is not above"),
        (100.5, "a whole number"),
        ("null", "empty value"),
    ],
)
def test_sizes_out_of_reach_are_refused(cli, folder, n, message):
    made_up().to_csv("t.csv", index=False)
    assert re.search(f"--n.*{message}", cli(f"forecast t.csv --target y --n '{n}'", 2).stderr)
    assert not (folder / "outputs").exists()
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.forecast("t.csv", "y", [None] if n == "null" else n)


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (made_up(29), {}, "at least 30 rows, and the table has 29"),
        (made_up().assign(y=2.5), {}, "the target has the same value"),
        (made_up()[["y"]].assign(a=1), {}, "every feature has the same value"),
        (made_up().eval("y = x0 - 2 * x1"), {}, "give the target exactly"),
        (in_groups(), {"drop": "sample"}, "held out in groups"),
        (in_groups(), {"groups": "sample"}, "held out in groups.*the column sample"),
        (made_up().assign(day=range(80)), {"time": "day"}, "in order of time"),
    ],
)
def test_where_there_is_no_forecast_the_reason_is_given_and_no_number(
    cli, folder, table, options, reason
):
    table.to_csv("t.csv", index=False)
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    result = cli(f"forecast t.csv --target y {flags}", 2)
    assert re.search(reason, result.stderr)
    assert "%" not in result.output
    assert not (folder / "outputs").exists()
    with pytest.raises(bagrisk.InputError, match=reason):
        bagrisk.forecast(table, "y", **options)


def test_a_lack_of_skill_is_said_first(cli):
    (table := made_up(signal=0)).to_csv("t.csv", index=False)
    text = cli("forecast t.csv --target y").stdout
    assert text.index("no skill") < text.index("%")
    with pytest.warns(bagrisk.Note, match="no skill"):
        bagrisk.forecast(table, "y")


def test_extreme_and_repeated_rows_are_mentioned(cli):
    extreme, wide = made_up(), made_up(40, 200).eval("y = x0 + x1")
    extreme.loc[5, "x7"] = 300
    repeated = pd.concat([wide, wide[:3] + 1e-3])
    for table, note in ((extreme, "extreme values"), (repeated, "3 row.s. nearly repeat")):
        table.to_csv("t.csv", index=False)
        assert re.search(note, one_line(cli("forecast t.csv --target y --groups none").stdout))
        with pytest.warns(bagrisk.Note) as notes:
            bagrisk.forecast(table, "y", groups="none")
        assert any(re.search(note, str(each.message)) for each in notes)


def test_two_classes_with_categories_and_missing_cells_are_read_as_fit_reads_them(cli, folder):
    table = made_up().assign(soil=["clay", "sand", "loam", "sand"] * 20)
    is_ill = table["y"] > 0
    table = table.assign(y=np.where(is_ill, "ill", "well"), x1=table["x1"].mask(table.index < 3))
    table.to_csv("t.csv", index=False)
    assert "--missing" in cli("forecast t.csv --target y", 2).stderr
    text = one_line(cli("forecast t.csv --target y --missing median").stdout)
    assert "not the error rate" in text
    assert "RMSE" not in text

    x = pd.get_dummies(table.drop(columns="y").fillna({"x1": table["x1"].median()}))
    expected = forecast_arrays(x.to_numpy(float), is_ill.to_numpy(float))
    errors = expected.at([160, 320, 640]).ratio * expected.today.error
    np.testing.assert_allclose(written(folder)["error"], errors, rtol=1e-6)
    assert bagrisk.forecast(table, "y", missing="drop")["n"][0] == 2 * 77


def test_the_error_is_said_to_be_for_known_classes(cli):
    made_up(480).assign(soil=list("abcdefgh") * 60).to_csv("t.csv", index=False)
    assert "the known classes of soil" in one_line(cli("forecast t.csv --target y").stdout)


def test_each_target_has_a_folder_and_one_with_no_forecast_does_not_stop_the_rest(cli, folder):
    made_up().assign(flat=1.5).to_csv("t.csv", index=False)
    result = cli("forecast t.csv --target flat --target y --target x0", 2)
    assert "'flat': There is no forecast" in result.stderr
    assert {path.parent.name for path in folder.glob("outputs/t/*/forecast.csv")} == {"y", "x0"}


def test_a_forecast_joins_a_fit_and_keeps_an_earlier_forecast(cli, folder):
    made_up().to_csv("t.csv", index=False)
    fit, results = "fit t.csv --target y --ridge 1 --jobs 1", folder / "outputs/t"
    cli(fit)
    record = json.loads((results / "run.json").read_text())
    before = {name: (results / name).read_bytes() for name in record["files"]}
    for line in ("forecast t.csv --target y", "forecast t.csv --target y", fit):
        cli(line)
    assert not (results / "earlier").exists()
    first = (results / "forecast.csv").read_bytes()

    cli("forecast t.csv --target y --n 100")
    assert before == {name: (results / name).read_bytes() for name in before}
    assert json.loads((results / "run.json").read_text())["cv_error"] == record["cv_error"]
    assert [path.read_bytes() for path in results.glob("earlier/*/*.csv")] == [first]


def test_a_users_own_file_is_not_overwritten(cli, folder):
    made_up().to_csv("forecast.csv", index=False)
    assert "not written by a run" in cli("forecast forecast.csv --target y --out .", 2).stderr


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([made_up()], {}, "target: it is missing"),
        ([(np.eye(40), np.ones(40)), "y"], {}, "has its target already"),
        ([(np.eye(40), np.ones(39))], {}, "give one y for each"),
        ([np.eye(40)], {}, "give a path, a DataFrame, or a pair"),
        ([made_up(), "y,x0"], {}, "give one column"),
        ([made_up(), "y"], {"mising": "drop"}, "did you mean missing"),
        ([made_up(), "y"], {"missing": "mean"}, "refuse, drop, median"),
    ],
)
def test_bad_arguments_from_python_are_named(arguments, options, message):
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.forecast(*arguments, **options)


def test_the_sentences_for_other_commands(folder):
    def sentences(table, **options):
        table.to_csv("t.csv", index=False)
        (data,) = read_training_data(folder / "t.csv", ColumnFlags(["y"]))
        text = forecast_sentences(data, **options)
        assert max(map(len, text.splitlines())) < 80
        return one_line(text)

    near, _, far = 1 - bagrisk.forecast(made_up(), "y")["ratio"]
    pattern = f"With twice your .* {near:.0%} lower .*; with eight times, {far:.0%} lower"
    assert re.match(pattern, sentences(made_up()))
    assert sentences(made_up(signal=0)).startswith("The model shows no skill")
    assert sentences(made_up(), has_skill=False).startswith("The model shows no skill")
    assert sentences(made_up(20)).startswith("There is no forecast for more rows: it takes at")
