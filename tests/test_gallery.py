"""The gallery as git keeps it: its page has no dead link, and `reproduce` can write into it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from bagrisk.execution import machine
from bagrisk.reports.gallery import gallery_page

ROOT = Path(__file__).parents[1]
GALLERY = Path("outputs/gallery")


@pytest.fixture
def coarse_curves():
    """A worker draws its curves in full, so this process must too."""


@pytest.fixture
def clone(folder):
    """A repository with those files of our gallery that our `.gitignore` lets in."""
    shutil.copytree(ROOT / GALLERY, GALLERY, ignore=shutil.ignore_patterns(".*", "earlier"))
    shutil.copy(ROOT / ".gitignore", ".")
    subprocess.run(["git", "init", "--quiet"], check=True)
    subprocess.run(["git", "clean", "-Xf", "--quiet"], check=True)


def test_the_page_links_to_all_that_git_keeps_and_to_nothing_else(clone):
    records = {
        path.parent.name: json.loads(path.read_bytes()) for path in GALLERY.glob("*/run.json")
    }
    kept = {path for path in GALLERY.glob("*/*") if path.name != "run.json"}
    for page in (gallery_page(records), (GALLERY / "README.md").read_bytes()):
        assert {GALLERY / link for link in re.findall(r"\]\((.*?)\)", page.decode())} == kept


@pytest.mark.usefixtures("blank_figures")
def test_reproduce_in_a_clone_writes_every_file_and_loses_none(cli, clone):
    results = GALLERY / "fig5"
    before = {path.read_bytes() for path in results.iterdir()}
    assert not (results / "figure.csv").exists()
    cli("reproduce fig5")
    assert before <= {path.read_bytes() for path in results.rglob("*") if path.is_file()}
    ignored = ["git", "check-ignore", results / "figure.csv"]
    assert (results / "figure.csv").exists() and subprocess.check_output(ignored)
    assert "## fig1:" in (GALLERY / "README.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_experiments_side_by_side_write_what_they_do_in_turn(cli, monkeypatch):
    monkeypatch.setattr("bagrisk.commands.reproduce.LEAST_IN_LANE", 1)
    names = ["fig1", "fig5", "link"]
    said = {
        jobs: cli(f"reproduce {' '.join(names)} --quick --jobs {jobs} --out {jobs}")
        for jobs in (1, 2)
    }
    tables = sorted(path.relative_to("1") for path in Path("1").glob("*/*.csv"))
    assert {path.parent.name for path in tables} == {*names}
    assert all(Path("1", path).read_bytes() == Path("2", path).read_bytes() for path in tables)
    assert said[1].stdout.splitlines()[-2] == said[2].stdout.splitlines()[-2]
    assert sorted(said[1].stderr.splitlines()) == sorted(said[2].stderr.splitlines())


def test_timed_experiments_run_first_and_two_at_once_and_long_ones_next(cli, monkeypatch):
    rounds = []
    monkeypatch.setattr("bagrisk.commands.reproduce.LEAST_IN_LANE", 1)
    monkeypatch.setattr(machine, "physical_cores", lambda: 8)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 1e11)

    def record(jobs, workers):
        rounds.append(([job.name for job in jobs], workers))
        yield from ()

    monkeypatch.setattr("bagrisk.commands.reproduce.run_locally", record)
    cli("reproduce fig5 table1 default table-best table2 --jobs 5")
    assert rounds == [(["table1", "table2"], 2), (["table-best", "default", "fig5"], 5)]
