"""Whatever a command would replace or remove is kept in `earlier/`."""

import errno
import json
import os
import random
import re
import subprocess
from pathlib import Path

import filelock
import numpy as np
import pytest

from bagrisk.results.folder import ResultsFolder

SMALL = "--n 20 --reps 3 --bags 2"
FIT = "fit t.csv --theta 0.5 --bags 2 --folds 0 --target"
COMMANDS = [
    f"simulate {SMALL} --gamma 2",
    f"theory {SMALL} --gamma 2",
    f"theory {SMALL} --gamma 3",
    f"compare {SMALL} --gamma 2 --max-inconclusive 1",
    f"plot {SMALL} --gamma 2 --timed true",
    f"{FIT} y",
    f"{FIT} a",
    "predict model.json jan/new.csv",
    "predict model.json feb/new.csv",
]


@pytest.fixture
def tables(cli):
    rng = np.random.default_rng(0)
    for name in ("t.csv", "jan/new.csv", "feb/new.csv"):
        Path(name).parent.mkdir(exist_ok=True)
        np.savetxt(name, rng.random((12, 3)), delimiter=",", header="a,b,y", comments="")
    cli(f"{FIT} y --out fitted")
    Path("model.json").write_bytes(Path("fitted/model.json").read_bytes())


def results(folder, pattern="[!.]*"):
    """The names and contents of the files, apart from the records."""
    paths = (path for path in Path(folder).glob(pattern) if path.is_file())
    return {(path.name, path.read_bytes()) for path in paths if path.name != "run.json"}


def everywhere(folder):
    return results(folder, "**/[!.]*")


def snapshot(folder):
    paths = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("blank_figures")
def test_every_result_ever_written_still_exists(cli, tables, seed):
    rng, written = random.Random(seed), set()
    for command in rng.choices(COMMANDS, k=6):
        cli(f"{command} --out out")
        assert written <= everywhere("out")
        if rng.random() < 0.3:
            with rng.choice(sorted(Path("out").glob("*.csv"))).open("a") as file:
                file.write("# edited\n")
        written = everywhere("out")
    for shelf in Path("out/earlier").glob("2*"):
        listed = json.loads((shelf / "run.json").read_text())["files"]
        assert {name for name, _ in results(shelf)} <= {*listed}


@pytest.mark.slow
@pytest.mark.parametrize("command", [command for command in COMMANDS if "timed" not in command])
def test_repeating_a_command_changes_nothing(cli, tables, command):
    cli(f"{command} --out out")
    before = snapshot("out")
    assert "Moved" not in cli(f"{command} --out out").stderr
    assert snapshot("out") == before


def test_other_settings_move_the_results_and_one_line_says_so(cli):
    cli(f"simulate {SMALL} --theta 0.6")
    before = {path.name: path.read_bytes() for path in Path("outputs/default").glob("[!.]*")}
    (line,) = cli("theory --gamma 2").stderr.splitlines()
    shelf = Path(re.fullmatch("Moved the earlier simulation.csv, simulation.png to (.*)", line)[1])
    assert re.fullmatch(r"outputs/default/earlier/\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d", shelf.as_posix())
    assert {path.name: path.read_bytes() for path in shelf.iterdir()} == before


def test_commands_on_one_experiment_keep_no_copy(cli):
    for command in ("theory", "simulate", "plot", "compare"):
        cli(f"{command} {SMALL} --gamma 2 --out out", status=None)
    assert not Path("out/earlier").exists()


def test_new_predictions_leave_the_model_where_it_is(cli, tables):
    cli("predict fitted/model.json jan/new.csv --out fitted")
    january = Path("fitted/predictions.csv").read_bytes()
    cli("predict fitted/model.json feb/new.csv --out fitted")
    assert results("fitted/earlier", "*/*") == {("predictions.csv", january)}
    assert Path("fitted/model.json").exists()


@pytest.mark.slow
def test_a_quick_run_into_the_gallery_keeps_what_was_there(cli):
    cli("plot fig1 --n 20 --reps 2 --out gallery/fig1")
    cli("reproduce table1 --quick --out gallery")
    before = everywhere("gallery")
    cli("reproduce fig1 table1 --quick --out gallery")
    assert before <= everywhere("gallery")


def test_git_ignores_the_earlier_results(cli):
    subprocess.run(["git", "init", "--quiet"], check=True)
    cli("theory --gamma 2")
    cli("theory --gamma 3")
    listed = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert "theory.csv" in listed
    assert "earlier" not in listed


class Crash(BaseException):
    pass


def write(folder, version):
    files = {"a.csv": version.encode(), f"{version}.csv": b"own"}
    ResultsFolder(folder).write(files, version, {})
    return {*files.items()}


@pytest.mark.parametrize("steps", range(9))
def test_a_crash_after_any_step_loses_nothing(tmp_path, monkeypatch, steps):
    """From that step on nothing reaches the disk, so no clean-up can help."""
    old, calls = write(tmp_path, "old"), []

    def dying(function):
        def call(*arguments, **options):
            calls.append(function)
            if len(calls) > steps:
                raise Crash
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "mkdir"):
            patch.setattr(Path, name, dying(getattr(Path, name)))
        try:
            write(tmp_path, "new")
        except Crash:
            assert steps < 7
    assert old <= everywhere(tmp_path)
    ResultsFolder(tmp_path).check_free(["a.csv", "new.csv"])
    new = write(tmp_path, "new")
    assert (results(tmp_path), results(tmp_path / "earlier", "*/*")) == (new, old)


def test_a_full_disk_is_named_and_changes_nothing(cli, monkeypatch):
    cli("theory --gamma 2 --out out")
    before, synced = snapshot("out"), []

    def fill(descriptor):
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill)
    errors = cli("theory --gamma 3 --out out", status=3).stderr
    assert f"cannot write {Path('out/theory.png')}: No space left" in errors
    assert snapshot("out") == before


def test_a_file_that_a_spreadsheet_holds_stops_the_run_with_nothing_replaced(cli, monkeypatch):
    cli("theory --gamma 2 --out out")
    before, rename = snapshot("out"), Path.rename

    def as_on_windows(path, target):
        if path.name == "theory.png":
            raise PermissionError(errno.EACCES, "It is being used by another process")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    assert "theory.png aside: It is being" in cli("theory --gamma 3 --out out", status=3).stderr
    assert snapshot("out") == before


@pytest.mark.parametrize(
    "error", [NotImplementedError(), OSError(errno.ENOLCK, ""), OSError(errno.EOPNOTSUPP, "")]
)
def test_a_file_system_without_locks_is_named(cli, monkeypatch, error):
    def refuse(*arguments, **options):
        raise error

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    assert "has no file locks" in cli("theory --gamma 2", status=3).stderr


def test_no_soft_lock_stands_in_for_a_missing_flock(cli, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    assert "has no file locks" in cli("theory --gamma 2", status=3).stderr
