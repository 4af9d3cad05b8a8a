"""Nothing depends on how a metric or a message is spelt, and no class grows too large."""

import ast
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bagrisk
from bagrisk.core.reasons import Cause
from bagrisk.metrics import METRICS
from bagrisk.reports.reasons import WORDING

SOURCE = Path(bagrisk.__file__).parent
# Heavy tails, a robust fit, rare outliers and events, an exact fit, and refinements of both kinds.
STUDIES = """
import pickle, warnings
import bagrisk

warnings.simplefilter("ignore")
small = dict(n=40, gamma=0.25, reps=12, bags=2, jobs=1)
squares = ["risk", "bias", "train_error", "test_error", "gcv", "loo_error", "df", "norm2"]
noises = [{"student": 1.5}, {"student": 3}, {"outliers": 0.001, "scale": 100}]
tables = [
    bagrisk.simulate(**small, ridge=[0.1, "inf"], noise=noises, judge=squares),
    bagrisk.compare(**small, ridge=[0.1, "inf"], noise=noises[1:], judge=squares, budget=0.1),
    bagrisk.compare(**small, lasso=[1, 3.5], judge=["support", "norm2"], budget=0.1),
    bagrisk.compare(**small, sigma=0, judge=["bias", "ridge_distance2"], budget=0.1),
    bagrisk.compare(**small | dict(bags=30), judge="ridge_distance2", within=0.2, at="size"),
    bagrisk.simulate(**small, judge="rescaled_train_error", within=0.2),
    bagrisk.theory(gamma=2, ridge="best", minimize="gcv", delta=0.1),
]
with open("tables.pickle", "wb") as file:
    pickle.dump(tables, file)
"""


def tables_after(rewrite, folder):
    """Run the studies on a copy of the source, with every file rewritten."""
    ignored = shutil.ignore_patterns("__pycache__", "experiments")
    shutil.copytree(SOURCE, folder / "bagrisk", ignore=ignored)
    for path in folder.rglob("*.py"):
        path.write_text(rewrite(path.read_text(encoding="utf-8")), encoding="utf-8")
    subprocess.run([sys.executable, "-c", rewrite(STUDIES)], cwd=folder, check=True)
    return pickle.loads((folder / "tables.pickle").read_bytes())


@pytest.mark.slow
def test_renaming_every_metric_changes_no_number_and_no_verdict(tmp_path):
    new_names = {name: f"quantity{place:02}" for place, name in enumerate(METRICS)}

    def renamed(text):
        return re.sub(rf"\b({'|'.join(new_names)})\b", lambda name: new_names[name[0]], text)

    before, after = tables_after(str, tmp_path / "a"), tables_after(renamed, tmp_path / "b")
    assert {"agree", "inconclusive"} <= {*before[1]["verdict"]}
    for old, new in zip(before, after, strict=True):
        assert {*new_names} & {*old, *old.get("metric", [])}
        assert not {*new_names} & {*new, *new.get("metric", [])}
        assert list(old["reason"] == "") == list(new["reason"] == "")
        kept = [
            table.drop(columns=["metric", "minimize", "reason"], errors="ignore")
            for table in (old, new)
        ]
        pd.testing.assert_frame_equal(kept[0], kept[1].set_axis(kept[0].columns, axis=1))


def test_every_cause_has_a_wording():
    assert WORDING.keys() == {*Cause} - {Cause.SEVERAL}


def test_no_class_has_more_than_25_methods():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")]
    classes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    counts = {c.name: sum(isinstance(each, ast.FunctionDef) for each in c.body) for c in classes}
    assert not {name: count for name, count in counts.items() if count > 25}
