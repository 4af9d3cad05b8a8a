"""The version of the code that a replicate depends on."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import scipy

import bagrisk

SIMULATOR = ("core", "ensembles", "learners", "linalg", "montecarlo", "populations")


@cache
def simulator_version() -> str:
    """Return text that identifies the simulator's source code and the NumPy and SciPy versions.

    Apart from the settings and the machine, these are all that a replicate's values depend on.
    """
    root, digest = Path(bagrisk.__file__).parent, hashlib.sha256()
    for pattern in ("*.py", *(f"{package}/**/*.py" for package in SIMULATOR)):
        for path in sorted(root.glob(pattern)):
            digest.update(path.read_text(encoding="utf-8").encode())
    return (
        f"bagrisk {bagrisk.__version__} ({digest.hexdigest()[:16]}), "
        f"NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
