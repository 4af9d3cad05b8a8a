"""What the commands print: grouped help, and tables of one line for each row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bagrisk.reports.terminal import naming_columns, table_text


def test_the_settings_that_all_rows_share_are_named_once_above_them(cli):
    above, _, table = cli("theory --gamma 2 --ridge 0.1").stdout.partition(":\n")
    assert all(pair in above for pair in ("sampling=bernoulli", "theta=0.63212", "ridge=0.1"))
    assert [line.split()[0] for line in table.splitlines()[:3]] == ["bags", "1", "50"]


def test_a_labelled_case_is_named_by_its_label_and_by_what_that_leaves_unsaid():
    table = pd.DataFrame({"label": list("aabb"), "gamma": [1, 2, 1, 2], "theta": [1, 1, 2, 2]})
    assert naming_columns(table, list(table)) == ["label", "gamma"]


def test_a_table_too_wide_for_one_part_keeps_every_cell():
    names = [f"a_long_heading_{k}" for k in range(9)]
    text = table_text(pd.DataFrame(np.arange(100, 118).reshape(2, 9), columns=names), names, [])
    assert max(map(len, text.splitlines())) <= 80
    assert {*names, *map(str, range(100, 118))} <= {*text.split()}


@pytest.mark.parametrize(
    "command",
    [
        "list",
        "theory ci",
        "compare ci --n 30 --reps 3 --max-inconclusive 1 --gamma 2 --bags 1",
        "simulate bootstrap-variance --n 20 --gamma 0.25 --reps 2",
        "plot ci --dry-run",
    ],
)
def test_no_output_is_wider_than_80_columns(cli, command):
    assert max(map(len, cli(command).stdout.splitlines())) <= 80


@pytest.mark.parametrize("command", ["plot", "fit"])
def test_help_has_the_common_flags_first_and_each_flag_once(cli, command):
    text = cli(f"{command} --help").stdout
    flags = [line.split()[0] for line in text.splitlines() if line.startswith("  --")]
    assert len(flags) == len({*flags}) and {"--features", "--target", "--seed"} <= {*flags}
    assert text.index("Common flags:") < text.index("--theta VALUE") < text.index("--sheet")


def test_init_copies_the_files_that_an_experiment_reads(cli):
    cli("init mine.yaml --from weight-profile")
    cli("plot mine.yaml --dry-run")
    assert Path("weight-profile.mixed.csv").is_file()


def test_a_curve_over_a_spike_has_no_teeth(cli):
    spikes = "--covariance '{spikes: [0.2], relative: true}' --signal '{top: 1}' --snr 5"
    cli(f"plot --n 40 --d 5,15 {spikes} --ridge 0.1 --bags 2 --simulate false --reps null")
    curve = pd.read_csv("outputs/default/figure.csv").query("source == 'theory'")
    assert list(curve["x"]) == list(range(5, 16))
