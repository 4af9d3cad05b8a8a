"""The steps of `fit` on a DataFrame, which the tests and the benchmarks both take."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bagrisk.core.errors import InputError
from bagrisk.core.threads import one_thread
from bagrisk.execution import workers
from bagrisk.fit.candidates import Search
from bagrisk.fit.forward import validate_forward
from bagrisk.fit.headline import headline_of
from bagrisk.fit.outcome import folds_for
from bagrisk.fit.validation import cross_validate
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data


def read(table, **flags):
    """As a user would who drops every column that `fit` asks about."""
    flags = ColumnFlags(["y"], missing="median", **flags)
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "t.csv"), index=False)
        try:
            return read_training_data(path, flags)[0], flags
        except InputError as error:
            flags = replace(flags, drop=re.findall(r"^  '(.*?)' ", str(error), re.MULTILINE))
            return read_training_data(path, flags)[0], flags


def has_skill(make, seed, number, search=None):
    """As `fit` finds it, without the second validation by rows, which plays no part."""
    workers.LEAST_PARALLEL_OPERATIONS = np.inf
    with one_thread():
        data = read(make(np.random.default_rng([int(seed), number])))[0]
        folds, search = folds_for(data, None), search or Search()
        if data.rows.times is None:
            validation = cross_validate(data.rows, search, folds)
        else:
            validation = validate_forward(data.rows, search, folds, lambda share: None)
    return headline_of(validation, validation, data.rows, folds).has_skill
