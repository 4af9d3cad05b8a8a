"""Flags that are known by other names, and arguments that must reach a command as typed."""

import os
import sys
from types import SimpleNamespace

import pytest
import typer.core

from bagrisk.cli.app import app
from bagrisk.spec.settings import FLAGS
from bagrisk.spec.synonyms import SYNONYMS
from bagrisk.spec.tables import READING
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("theory --lambda 0.1", "--ridge"),
        ("theory --p 50", "--d"),
        ("simulate --p=50", "--d"),
        ("compare -p 50", "--d"),
        ("plot --n-estimators 5", "--bags"),
        ("plot --B 5", "--bags"),
        ("theory --max_features 0.5", "--column-share"),
        ("fit t.csv --alpha 1", "--ridge"),
        ("fit t.csv --cv 3", "--folds"),
        ("forecast t.csv --y score", "--target"),
    ],
)
def test_a_common_name_for_a_flag_suggests_that_flag_alone(cli, line, flag):
    error = cli(line, 2).stderr.splitlines()[-1]
    assert flag in error
    assert error.count("--") == 1 + (" --" in line)


def test_only_a_flag_of_the_command_is_suggested_and_typing_errors_still_are(cli):
    assert "--ridge" not in cli("forecast t.csv --lambda 1", 2).stderr
    assert "--theta" in cli("theory --thetta 1", 2).stderr


def test_each_synonym_stands_for_one_flag_that_exists():
    words = [word for synonyms in SYNONYMS.values() for word in synonyms]
    assert len(words) == len(set(words))
    assert set(SYNONYMS) <= {*FLAGS, "target", "folds", "jobs", "out"}


def test_on_windows_a_pattern_of_columns_is_not_expanded_into_files(folder, monkeypatch):
    (folder / "nm_notes.txt").touch()
    seen = []
    monkeypatch.setattr("bagrisk.commands.fit.run_fit", lambda _, flags, *rest: seen.append(flags))
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    arguments = ["bagrisk", "fit", "t.csv", "--target", "y", "--features", "nm*"]
    monkeypatch.setattr(sys, "argv", arguments)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
    app(standalone_mode=False)
    assert list(seen[0].features) == ["nm*"]


@pytest.mark.parametrize("command", ["fit", "forecast"])
def test_every_option_for_reading_a_table_reaches_the_reader(cli, monkeypatch, command):
    seen = []
    monkeypatch.setattr(f"bagrisk.commands.{command}.run_{command}", lambda *a: seen.append(a[1:3]))
    flags = (
        "--groups g --time t --features a --features b --drop d --categories c --keep k "
        "--missing drop --na 9,x --positive p --sheet s --transpose --decimal , --row-names"
    )
    assert all(f"--{name.replace('_', '-')}" in flags for name in READING)
    cli(f"{command} t.csv --target y {flags}")
    cli(f"{command} t.csv --target y")
    columns = ColumnFlags(["y"], ["a", "b"], ["d"], ["c"], ["k"], "g", "drop", ["9", "x"], "t", "p")
    assert seen == [
        (columns, Reading("s", True, ",", True)),
        (ColumnFlags(["y"], na=[]), Reading()),
    ]
