"""The cache with a user's code: never stale, and reused where nothing has changed."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bagrisk
from bagrisk.core.pickling import is_own
from bagrisk.execution import workers

# Each run is a process of its own, as a user's is. It prints what it reused, and the risk.
RUN = """
import sys
from pathlib import Path
from bagrisk.commands.python_specs import python_spec
from bagrisk.study.study import Study
from bagrisk.execution.runner import Runner
from bagrisk.files.plugins import Plugins
from bagrisk.core.listener import Listener
from bagrisk.study.measuring import measure

class Printing(Listener):
    def report(self, message):
        print(message)

for name, code in Plugins([Path("my.py")]).items():
    if name.startswith("fit_"):
        spec = {"n": 20, "gamma": 1, "reps": 6, "member": code.thing}
        (case,) = Study(python_spec(spec, {})).cases
        found = measure([case], Runner(cache_path=Path("cache"), listener=Printing()))
        print("risk", name, found[case]["risk"].mean())
"""
# Each edit changes only some late replicates, so that a recheck of the first cannot find it.
PLUGIN = """
import functools
import numpy as np
import bare.deep
from package.inner import INNER

def scaled(X, y, factor):
    return X.T @ y / len(y) * (factor if X[0, 0] > LATE else 1)

@functools.cache
def cached():
    return 0.5

def fit_cached(X, y, weights):
    return scaled(X, y, cached())

def fit_import_inside(X, y, weights):
    import helper
    return scaled(X, y, helper.FACTOR)

def fit_package(X, y, weights):
    return scaled(X, y, INNER)

def fit_bare_folder(X, y, weights):
    return scaled(X, y, bare.deep.DEEP)

def fit_hex(X, y, weights):
    return scaled(X, y, int("0123456789abcdef0123456789abcde5"[-1]) / 10)

def fit_file(X, y, weights):
    return X.T @ y / len(y) * np.loadtxt("factor.txt")

class Names:
    kept = frozenset(["a", "b", "c", "d", "e", "f"])

WORDS = {"alpha", "beta", "gamma", "delta", "epsilon"}

def fit_sets(X, y, weights):
    from scipy import linalg
    return X.T @ y / len(WORDS | Names.kept) / ("b" in {"a", "b", "c", "d"})
"""


def run(hash_seed):
    """For each member, whether anything was reused, and its risk."""
    environment = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    command = [sys.executable, "-B", "-c", RUN]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    found, reused = {}, False
    for line in done.stdout.splitlines():
        if line.startswith("risk"):
            found[line.split()[1]], reused = (reused, float(line.split()[2])), False
        reused |= line.startswith("Reused")
    return found


@pytest.mark.slow
def test_an_edit_anywhere_is_seen_and_unchanged_code_resumes(folder):
    corners = []
    spec = {"n": 20, "gamma": 1, "reps": 6}
    bagrisk.simulate(spec, member=lambda X, y, w: corners.append(X[0, 0]) or X[0])
    assert max(corners) > corners[0]
    sources = {
        "my.py": f"LATE = {corners[0] + 1e-6}\n{PLUGIN}",
        "helper.py": "FACTOR = 0.5",
        "package/__init__.py": "",
        "package/inner.py": "INNER = 0.5",
        "bare/deep.py": "DEEP = 0.5",
        "factor.txt": "0.5",
    }
    for name, text in sources.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    first, again = run(1), run(2)
    unknowable = {"fit_import_inside", "fit_bare_folder"}
    assert again == {name: (name not in unknowable, risk) for name, (_, risk) in first.items()}

    for name, text in sources.items():
        Path(name).write_text(text.replace("0.5", "0.7").replace("cde5", "cde7"))
    edited = run(3)
    assert edited.pop("fit_sets") == again["fit_sets"]
    assert [
        name for name, (reused, risk) in edited.items() if reused or risk == first[name][1]
    ] == []


def test_replicates_from_before_a_file_changed_never_come_back(folder):
    def member(X, y, weights):
        return X.T @ y / len(y) * np.loadtxt("factor.txt")

    spec = {"n": 20, "gamma": 1, "member": member}
    for factor, reps in [("0.5", 6), ("0.7", 2)]:
        Path("factor.txt").write_text(factor)
        bagrisk.simulate(spec, reps=reps, cache="cache")
    assert bagrisk.simulate(spec, reps=6, cache="cache").equals(bagrisk.simulate(spec, reps=6))


def test_an_edit_that_a_metric_imports_is_seen_though_the_first_replicate_hides_it(
    folder, monkeypatch
):
    def clipped(y):
        import limits_of_mine

        return min(y.max(), limits_of_mine.TOP)

    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = {"n": 20, "gamma": 1, "reps": 12, "metrics": [clipped]}
    peaks = bagrisk.replicates(spec, metrics=[lambda y: y.max()])["<lambda>"]
    assert peaks.max() > peaks[0] + 0.1
    for top in (100, peaks[0] + 0.01):
        Path("limits_of_mine.py").write_text(f"TOP = {top}")
        found = bagrisk.simulate(spec, cache="cache")["clipped"][0]
        del sys.modules["limits_of_mine"]
        assert found == pytest.approx(np.minimum(peaks, top).mean())


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_a_plugin_with_cached_functions_runs_on_workers(cli, monkeypatch):
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my.py").write_text(
        "import functools\n"
        "@functools.cache\n"
        "def half(k):\n"
        "    return half(k - 1) / 2 if k else 1\n"
        "def fit(X, y, weights):\n"
        "    return half(2) * X.T @ y / len(y)\n"
    )
    cli("simulate --plugin my.py --member fit --n 20 --gamma 1 --bags 1 --reps 2 --jobs 2")


def factor():
    return float(Path("factor.txt").read_text())


class FromFile(bagrisk.Sampling):
    def draw(self, rng, n):
        return rng.random(n) < factor()

    def law(self):
        return bagrisk.weight_law([1], [0.5])


@pytest.mark.parametrize(
    "spec",
    [
        {
            "data": {"name": "protein", "rows": 60, "standardize": "table"},
            "n": 30,
            "kernel": lambda a, b: (1 + factor() * a @ b.T) ** 2,
        },
        {"gamma": 1, "width": 2, "activation": lambda x: np.tanh(factor() * x)},
        {"gamma": 1, "link": lambda x: np.tanh(factor() * x)},
        {
            "data": {"name": "protein", "rows": 60, "standardize": "table"},
            "n": 30,
            "width": 2,
            "activation": lambda x: np.tanh(factor() * x),
        },
    ],
)
@pytest.mark.filterwarnings("ignore::bagrisk.Note")
def test_a_theory_sees_that_a_file_has_changed_since_the_last_call(folder, spec):
    values = []
    for text in ("0.5", "0.9", "0.5"):
        Path("factor.txt").write_text(text)
        values.append(bagrisk.theory(spec | {"ridge": 1, "bags": 1})["test_error"][0])
    assert values[0] == values[2] != values[1]


def test_a_sampling_and_a_member_are_checked_again_in_each_call(folder):
    def member(X, y, weights):
        return X[0] + (factor() - 0.5) * np.random.default_rng().random()

    spec = {"n": 100, "gamma": 0.1, "bags": 1, "reps": 1}
    Path("factor.txt").write_text("0.5")
    bagrisk.theory(spec, sampling=FromFile)
    bagrisk.simulate(spec, member=member)
    Path("factor.txt").write_text("0.9")
    with pytest.raises(bagrisk.InputError, match="do not follow its law"):
        bagrisk.theory(spec, sampling=FromFile)
    with pytest.raises(bagrisk.InputError, match="another fit when it is called again"):
        bagrisk.simulate(spec, member=member)


def test_a_library_in_a_folder_of_its_own_is_not_the_user_s_code(folder, monkeypatch):
    """The folder is as `pip install --target` leaves it, with one file of the user's."""
    files = {
        "far_away/__init__.py": "",
        "far_away/fits.py": "import threading\nLOCK = threading.Lock()\n"
        "def fit(X, y, weights):\n    with LOCK:\n        return 0 * X[0]\n",
        "alone.py": "",
    }
    files["far_away-1.0.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    for name, text in (files | {"far.py": ""}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(folder)
    member = importlib.import_module("far_away.fits").fit
    assert bagrisk.simulate({"n": 20, "gamma": 1, "reps": 2}, member=member)["norm2"][0] == 0
    assert [is_own(str(folder / name)) for name in ("alone.py", "far.py")] == [False, True]
