"""The manual's examples run as written, each page in an empty folder of its own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bagrisk
from bagrisk import experiments
from bagrisk.ensembles import samplings
from bagrisk.metrics import METRICS
from bagrisk.spec.figure import FigureSpec
from bagrisk.spec.panels import PANELS
from bagrisk.spec.settings import FLAGS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_run(page, cli):
    namespace, printed = {}, ""
    rows = np.random.default_rng(0).standard_normal((40, 3))
    np.savetxt("table.csv", rows.cumsum(axis=1), delimiter=",", header="a,b,y", comments="")
    for language, code in blocks(page):
        if language == "yaml":
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        elif language == "python" and not re.search(
            r"dask_jobqueue|^# bagrisk/", code, re.MULTILINE
        ):
            exec(code, namespace)
        elif language == "sh":
            for line in re.findall(r"^bagrisk ([^#\n]*)", code, re.MULTILINE):
                is_long = "--scheduler" in line or line.strip() == "reproduce"
                printed += cli(line + " --dry-run" * is_long).stdout
        elif language == "text":
            assert " ".join(code.split()) in " ".join(printed.split())


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Run Python on a copy of the source with the four examples: a file and a line for each."""
    root, page = tmp_path_factory.mktemp("extended"), ROOT / "docs/contributing.md"
    shutil.copytree(Path(bagrisk.__file__).parent, root / "bagrisk")
    shutil.copytree(experiments.__path__[0], root / "bagrisk/experiments", dirs_exist_ok=True)
    for code in (code for kind, code in blocks(page) if kind == "python"):
        (root / code.split()[1]).write_text(code, encoding="utf-8")
    lines = re.findall(
        r"^In `(.*?)`,(?: add)?\s`(.*?)`(?: to `(\w+)`)?",
        text_of(page).replace("`\nto", "` to"),
        re.M,
    )
    assert len(lines) == 4
    for name, line, into in lines:
        source = text_of(path := root / "bagrisk" / name)
        opening = re.search(rf"^{into} = .\n", source, re.M).end() if into else len(source)
        path.write_text(f"{source[:opening]}{line}\n{source[opening:]}", encoding="utf-8")

    def run(code):
        subprocess.run([sys.executable, "-c", f"import bagrisk\n{code}"], cwd=root, check=True)

    return run


@pytest.mark.slow
def test_the_example_learner_agrees_with_the_example_theory(extended):
    extended("""
spec = dict(n=100, gamma=[0.3, 2], bags=[1, 5], sampling=["bernoulli", "exponential"], reps=60)
assert set(bagrisk.compare(spec, member="one_step")["verdict"]) == {"agree"}
assert set(bagrisk.compare(spec, gamma=3, bags=1)["verdict"]) == {"agree"}
""")


@pytest.mark.slow
def test_the_example_population_has_the_limit_of_normal_rows(extended):
    extended("""
spec = dict(data="sphere", gamma=0.25, sampling="none", within=0.1)
assert bagrisk.compare(spec, formula=lambda gamma: gamma / (1 - gamma))["verdict"][0] == "agree"
assert bagrisk.simulate(spec, within=None, width=0.5, reps=3)["risk"][0] > 0
""")


@pytest.mark.slow
def test_a_spec_sets_the_fields_of_the_example_parts(extended):
    extended("""
spec = dict(data="sphere", member="one_step", n=200, d=20, sampling="none", reps=200)
table = bagrisk.simulate(spec, sigma=[1, 3], lasso=[0, 10]).set_index(["sigma", "lasso"])
for sigma in (1, 3):
    step, shrunk = table.loc[sigma, 0], table.loc[sigma, 10]
    assert abs(step["risk"] / (0.1 * (1 + sigma**2)) - 1) < 0.1 and abs(shrunk["risk"] - 1) < 0.03
    assert abs(step["test_error"] - step["risk"] - sigma**2) < 1e-9
assert bagrisk.simulate(spec, data=None, lasso=0.1, ridge=None)["risk"][0] > 0
for idle in (dict(r=2), dict(ridge=1), dict(loss="huber"), dict(data=None, lasso=1)):
    try:
        (bagrisk.theory if "lasso" in idle else bagrisk.simulate)(spec, **idle)
    except bagrisk.InputError as error:
        assert "no case uses this" in str(error) or "does not cover this" in str(error), error
    else:
        raise AssertionError(idle)
""")


@pytest.mark.slow
def test_the_example_metric_is_that_of_a_normal_error(extended):
    extended("""
row = bagrisk.simulate(dict(n=200, gamma=2, bags=3, reps=20)).iloc[0]
assert abs(row["absolute_risk"] / (row["risk"] * 2 / 3.1416) ** 0.5 - 1) < 0.02
""")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor.replace("-", " ") in headings


def test_every_setting_metric_and_sampling_is_described():
    keys = [key for part in (FigureSpec, *PANELS.values()) for key in part.options()]
    pages = {
        name: text_of(ROOT / f"docs/use/{name}.md") for name in ("settings", "results", "figures")
    }
    listed = {"settings": [*FLAGS, *samplings.SAMPLINGS], "results": METRICS, "figures": keys}
    assert not [n for page, names in listed.items() for n in names if f"`{n}`" not in pages[page]]
