"""The manual's examples run as written, each page in an empty folder of its own."""

import re
from pathlib import Path

import pytest

from bagrisk.ensembles import samplings
from bagrisk.metrics import METRICS
from bagrisk.spec.figure import FigureSpec
from bagrisk.spec.panels import PANELS
from bagrisk.spec.settings import FLAGS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli):
    namespace, printed = {}, ""
    for language, code in blocks(page):
        if language == "yaml":
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        elif language == "python" and not re.search(
            r"dask_jobqueue|^class .*Bernoulli", code, re.MULTILINE
        ):
            exec(code, namespace)
        elif language == "sh":
            for line in re.findall(r"^bagrisk ([^#\n]*)", code, re.MULTILINE):
                is_long = "--scheduler" in line or line.strip() == "reproduce"
                printed += cli(line + " --dry-run" * is_long).stdout
        elif language == "text":
            assert " ".join(code.split()) in " ".join(printed.split())


def test_the_example_of_a_new_sampling_agrees(cli, monkeypatch):
    (code,) = (code for kind, code in blocks(ROOT / "docs/contributing.md") if kind == "python")
    exec(code, namespace := dict(vars(samplings)))
    monkeypatch.setitem(samplings.SAMPLINGS, "uneven", namespace["Uneven"])
    result = cli("compare --sampling uneven --n 150 --gamma 0.2,2 --bags 1,5")
    assert "4 agree" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor.replace("-", " ") in headings


def test_every_setting_metric_and_sampling_is_described():
    keys = [key for part in (FigureSpec, *PANELS.values()) for key in part.options()]
    manual = "".join(map(text_of, PAGES))
    assert not [
        n for n in (*FLAGS, *METRICS, *samplings.SAMPLINGS, *keys) if f"`{n}`" not in manual
    ]
