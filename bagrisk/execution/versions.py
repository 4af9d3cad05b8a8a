"""Digests of the code that a result depends on."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import scipy

import bagrisk

SIMULATOR = ("core", "ensembles", "learners", "linalg", "montecarlo", "populations")


@cache
def source_digest(*patterns: str) -> str:
    """A digest of the source files of bagrisk that match the patterns, or of all of them."""
    root, digest = Path(bagrisk.__file__).parent, hashlib.sha256()
    for pattern in patterns or ("**/*.py",):
        for path in sorted(root.glob(pattern)):
            if "experiments" not in path.relative_to(root).parts:  # only a wheel has it here
                digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]


def simulator_version() -> str:
    """Everything that a replicate's bits depend on, apart from its settings and the machine."""
    source = source_digest("*.py", *(f"{name}/**/*.py" for name in SIMULATOR))
    return (
        f"bagrisk {bagrisk.__version__} ({source}), "
        f"NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
