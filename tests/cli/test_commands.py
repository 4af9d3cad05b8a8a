"""The commands, as a user runs them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import bagrisk
from bagrisk.ensembles.samplings import SAMPLINGS
from bagrisk.spec.experiments import bundled

TINY = "--n 30 --gamma 0.2,2 --reps 12"
COMMANDS = ["theory", "simulate", "compare", "plot", "reproduce", "list", "init", "fit", "predict"]


def visible(folder):
    return {path.name for path in Path(folder).iterdir() if not path.name.startswith(".")}


@pytest.mark.slow
def test_the_headline_job(cli):
    printed = cli("simulate --theta 0.6 --n 60").stdout
    assert len(pd.read_csv("outputs/default/simulation.csv")) == 26
    assert Path("outputs/default/simulation.png").read_bytes().startswith(b"\x89PNG")
    assert max(map(len, printed.splitlines())) <= 80


def test_a_table_holds_the_python_function_s_numbers(cli):
    cli("theory --gamma 2 --theta 0.6 --bags 50")
    written = pd.read_csv("outputs/default/theory.csv", converters={"risk": float})
    assert written["risk"].tolist() == bagrisk.theory(gamma=2, theta=0.6, bags=50)["risk"].tolist()


@pytest.mark.slow
def test_a_folder_holds_one_experiment(cli):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    for command in ("compare", "theory", "plot --format PDF", "simulate"):
        cli(f"{command} {TINY} --max-inconclusive 1 --out out")
    made = {
        f"{stem}.{kind}"
        for stem in ("theory", "simulation", "comparison")
        for kind in ("csv", "png")
    }
    made |= {"figure.pdf", "figure.csv"}
    assert visible("out") == made | {"run.json", "notes.txt"}
    assert set(json.loads(Path("out/run.json").read_text())["files"]) == made
    cli("theory --gamma 3 --out out")
    assert visible("out") == {"theory.csv", "theory.png", "run.json", "notes.txt", "earlier"}
    (shelf,) = Path("out/earlier").glob("2*")
    assert visible(shelf) == made | {"run.json"}


@pytest.mark.parametrize("name", ["theory.csv", "run.json"])
def test_a_user_s_file_is_never_overwritten(cli, name):
    Path(name).write_text("mine")
    assert name in cli("theory --out .", status=2).stderr
    assert (visible("."), Path(name).read_text()) == ({name}, "mine")


def test_a_record_cannot_name_a_file_outside_its_folder(cli):
    Path("out").mkdir()
    Path("mine").touch()
    Path("out/run.json").write_text('{"versions": {"bagrisk": "0"}, "files": ["../mine"]}')
    cli("theory --out out", status=2)
    assert Path("mine").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fig4", "best-theta", "fig9"])
def test_the_recorded_spec_gives_the_same_results(cli, name):
    cli(f"theory {name} --gamma 0.5,2 --out first")
    Path("again.yaml").write_text(
        json.dumps(json.loads(Path("first/run.json").read_text())["spec"])
    )
    cli("theory again.yaml --out second")
    for file in ("theory.csv", "theory.png"):
        assert Path("first", file).read_bytes() == Path("second", file).read_bytes()


@pytest.mark.slow
def test_init_and_list(cli):
    assert all(name in cli("list").stdout for name in bundled())
    cli("init mine.yaml")
    cli("init copy.yaml --from FIG5")
    assert "never overwrites" in cli("init mine.yaml --from fig1", status=2).stderr
    cli(f"plot mine.yaml {TINY}")
    cli("theory copy.yaml")
    assert visible("outputs") == {"mine", "copy"}
    assert "$schema=bagrisk.schema.json" in Path("mine.yaml").read_text(encoding="utf-8")


@pytest.mark.slow
def test_reproduce_keeps_the_page_whole(cli):
    cli("reproduce fig1 --quick")
    cli("reproduce table1 --quick")
    page = Path("outputs/quick/README.md").read_text(encoding="utf-8")
    assert "12 agree, 0 disagree" in page
    assert "bagrisk reproduce table1 --quick" in page
    assert (pd.read_csv("outputs/quick/table1/timing.csv")["seconds"] > 0).all()


def test_a_case_with_no_theory_is_simulated_without_a_curve(cli):
    flags = "--profile mnist --link relu --width 0.5,2 --n 20 --reps 2"
    cli(f"plot {flags}")
    assert set(pd.read_csv("outputs/default/figure.csv")["source"]) == {"simulation"}
    assert "does not cover this" in cli(f"compare {flags}", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "--profile mnist --sampling gaussian",
            "--sampling: a sketch that mixes rows has a theory",
        ),
        ("--gamma 2 --width 1 --response logistic", "--response: .* does not cover this response"),
    ],
)
def test_a_case_that_no_theory_covers_can_be_simulated(cli, flags, message):
    cli(f"simulate --n 20 --reps 2 {flags}")
    assert re.search(f"{message}.*use simulate", cli(f"theory {flags}", status=2).stderr)


def test_a_boundary_optimum_is_announced(cli):
    assert "best ridge is at the boundary, inf" in cli("theory --gamma 2 --r 0 --ridge best").stderr


@pytest.mark.slow
@pytest.mark.parametrize("text", ["$5 and $6", r"\$x^{", "[bold]a|b<b>", "=1+1", "_under"])
def test_a_user_s_text_stays_text(cli, text):
    Path("s.mplstyle").write_text("svg.fonttype: none")
    spec = {
        "title": text,
        "cases": [{"label": text}, {"label": "b", "bags": 2}],
        "plot": {"title": text, "xlabel": text, "ylabel": text},
        "figure": {"mplstyle": "s.mplstyle", "footer": text, "legend": "inside", "size": [2.4, 5]},
    }
    Path("s.yaml").write_text(json.dumps(spec))
    assert text in cli(f"plot s.yaml {TINY} --format svg").stdout
    assert list(ElementTree.parse("outputs/s/figure.svg").getroot().itertext()).count(text) == 6
    assert pd.read_csv("outputs/s/theory.csv")["label"][0] == ("'" * text.startswith("=")) + text


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_fits(cli, command):
    text = cli(f"{command} --help").stdout
    assert f"bagrisk {command}" in text.partition("Example:")[2]
    assert max(map(len, text.splitlines())) <= 80


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bagrisk", "simulate", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not any(name in imported for name in ("numpy", "pandas", "matplotlib", "ruamel"))


def test_version(cli):
    assert cli("--version").stdout == f"bagrisk {bagrisk.__version__}\n"


def choices(**lists):
    return st.fixed_dictionaries({name: st.sampled_from(values) for name, values in lists.items()})


@pytest.mark.slow
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    command=st.sampled_from(COMMANDS[:4]),
    sampling=st.sampled_from(list(SAMPLINGS)),
    flags=choices(
        n=[2, 3, 1],
        gamma=[0.5, 1, "1,3"],
        bags=[1, "2,inf"],
        r=[0, 1],
        sigma=[0, 1],
        ridge=[0, "0,1", "best"],
        reps=[1, 3],
        width=["null", "null", 1],
    ),
)
def test_the_smallest_problems(cli, command, sampling, flags):
    line = " ".join(f"--{name} {value}" for name, value in flags.items())
    result = cli(f"{command} --sampling {sampling} {line}", status=None)
    if result.exit_code == 2:
        # Only these can be refused: a single row cannot be divided, and best needs a theory.
        is_one_row = flags["n"] == 1 and re.search("d = 0|needs at least 2", result.stderr)
        is_best = (flags["ridge"], flags["width"]) == ("best", 1) and "best needs" in result.stderr
        assert is_one_row or is_best, result.stderr
        return
    assert result.exit_code == 0 or (command, result.exit_code) == ("compare", 1)
    paths = [line.split()[1] for line in result.stdout.splitlines() if line.endswith(".csv")]
    assert paths
    for table in map(pd.read_csv, paths):
        values = table.filter(["risk", "train_error", "theory", "simulation"])
        is_empty = np.isnan(values.to_numpy()).any(axis=1)
        assert not is_empty.any() or table["reason"][is_empty].notna().all()
        assert not (values < 0).any(axis=None)


def test_empty_bags_fit_nothing():
    row = bagrisk.simulate(n=2, gamma=0.5, theta=1e-9, r=3, signal={"top": 1}, bags=4).iloc[0]
    assert (row["risk"], row["norm2"]) == approx((9, 0))


@pytest.mark.parametrize(
    ("flag", "text", "values"),
    [
        ("gamma", "0.5,1,2,5", ["0.5", "1", "2", "5"]),
        ("bags", "1,10,50,inf", ["1", "10", "50", "inf"]),
        ("ridge", "0,1,best", ["0", "1", "best"]),
        ("sigma", "0,1,2,3", ["0", "1", "2", "3"]),
        ("sigma", "[0,1,2,0.5,4,5]", ["0", "1", "2", "0.5", "4", "5"]),
    ],
)
def test_a_comma_separates_values(cli, flag, text, values):
    Path("s.yaml").write_text("gamma: 2")
    cli(f"theory s.yaml --{flag} {text}")
    assert pd.read_csv("outputs/s/theory.csv", dtype=str)[flag].tolist() == values


def run_apart(line, **options):
    return subprocess.run([sys.executable, "-m", "bagrisk", *line.split()], check=False, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("gamma", "status"), [(2, 0), (0.63, 1)])
def test_a_closed_pipe_leaves_the_verdict_s_status(folder, gamma, status):
    reader, writer = os.pipe()
    os.close(reader)
    line = f"compare --n 150 --gamma {gamma} --bags 1 --reps 40"
    assert run_apart(line, stdout=writer, stderr=writer).returncode == status
    os.close(writer)


@pytest.mark.slow
def test_a_notebook_s_backend_is_ignored(folder):
    inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    assert run_apart("theory --gamma 2", env=os.environ | inline).returncode == 0


def test_help_gives_the_values_of_a_run_with_no_spec(cli):
    text = " ".join(cli("simulate --help").stdout.split())
    assert "Members B, or inf. [default: 1; with no spec: 1, 50]" in text
    assert "Replicates. [default: 100; with no spec: 20]" in text
    used = bagrisk.theory()
    assert (set(used["bags"]), set(used["reps"])) == ({1, 50}, {20})


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_title_beyond_16_bits_is_replayed(cli):
    Path("s.yaml").write_text("title: Go 🚀\nlabel: 𝛽\ngamma: 2", encoding="utf-8")
    cli("theory s.yaml")
    record = json.loads(Path("outputs/s/run.json").read_text())
    Path("again.yaml").write_text(json.dumps(record["spec"]))
    cli("theory again.yaml")
    for name in ("theory.csv", "theory.png"):
        assert Path("outputs/s", name).read_bytes() == Path("outputs/again", name).read_bytes()


def test_a_case_with_no_theory_and_no_simulation_cannot_be_plotted(cli):
    flags = "--profile mnist --link relu --width 0.5,2 --simulate false"
    assert "--link: the theory of profiles" in cli(f"plot {flags}", 2).stderr
