"""A figure that Python returns is saved with no back end of pyplot's, and with real fonts."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import sys
import bagrisk

figure = bagrisk.plot({"n": 20, "gamma": [0.5, 2], "bags": 1, "reps": 2}, jobs=1)
for suffix in ("eps", "ps", "pdf", "svg", "png"):
    figure.savefig(f"f.{suffix}")
assert "matplotlib.pyplot" not in sys.modules
"""


@pytest.mark.slow
def test_no_format_needs_pyplot_or_has_fonts_of_type_3(folder):
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name in ("f.eps", "f.ps"):
        content = Path(name).read_bytes()
        assert b"/FontType 42" in content
        assert b"/FontType 3 " not in content
