"""The commands as Python functions, which write no files and keep no cache."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from bagrisk.estimator.threads import one_thread
from bagrisk.execution.runner import Runner
from bagrisk.files.documents import Place, from_python
from bagrisk.spec.document import read_spec
from bagrisk.spec.experiments import open_spec
from bagrisk.study import measuring, tables
from bagrisk.study.case import Case
from bagrisk.study.study import Study

SpecSource = str | os.PathLike[str] | Mapping[str, object] | None


def theory(spec: SpecSource = None, **settings: object) -> pd.DataFrame:
    """The limiting metrics, one row per case.

    `spec` is a YAML file, a bundled experiment's name, or a mapping. Keywords act as flags do.
    """
    with one_thread():
        return tables.theory_table(_study("theory", spec, settings).cases)


def simulate(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: object,
) -> pd.DataFrame:
    """The simulated metrics with their standard errors, one row per case."""
    with one_thread():
        study = _study("simulate", spec, settings)
        measured = _measure(study.measured, Runner(jobs, scheduler))
        return tables.simulation_table(study.measured, measured)


def compare(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: object,
) -> pd.DataFrame:
    """A verdict for each simulated case and judged metric."""
    with one_thread():
        study = _study("compare", spec, settings)
        measured = _measure(study.simulated, Runner(jobs, scheduler))
        return tables.comparison_table(study.comparisons(), measured)


def _measure(cases: list[Case], runner: Runner) -> measuring.Measurements:
    measuring.check_size(cases, runner)
    return measuring.measure(cases, runner)


def _study(command: str, spec: SpecSource, settings: Mapping[str, object]) -> Study:
    if isinstance(spec, Mapping):
        document = from_python(spec, Place("the spec"))
    else:
        _, document = open_spec(spec if spec is None or isinstance(spec, str) else Path(spec))
    flags = from_python(settings, Place("")).as_mapping("keywords")
    study = Study(read_spec(document, flags))
    study.check_for(command)
    return study
