import shutil

import pytest

from tests.fit.results import INPUTS


@pytest.fixture
def fit(cli):
    """Fit one of the inputs into the folder `out`, and return the command's result."""

    def run(name, flags="--target y", status=0):
        shutil.copy(INPUTS / name, name)
        return cli(f"fit {name} {flags} --out out", status)

    return run
