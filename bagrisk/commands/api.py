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
from bagrisk.study.comparing import Comparison
from bagrisk.study.estimating import LimitEstimates
from bagrisk.study.study import Study

SpecSource = str | os.PathLike[str] | Mapping[str, object] | None


def theory(spec: SpecSource = None, **settings: object) -> pd.DataFrame:
    """The limiting metrics.

    Parameters
    ----------
    spec : a YAML file, the name of a bundled experiment, or a mapping with a spec's keys.
        Without it, the experiment `default` is used.
    **settings : any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does.
        `formula`, `member`, `sampling` and `activation` also take code of your own.

    Returns
    -------
    A DataFrame with a row for each case: its settings, then its metrics. Those of a `formula` are
    in the columns `formula_<metric>`.

    Raises
    ------
    InputError : if the spec cannot be used, or no theory covers one of its cases.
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
    """The metrics by Monte Carlo.

    Parameters
    ----------
    spec, **settings : as in `theory`. With `within`, the limit itself is estimated too.
    jobs : the number of worker processes. By default, all cores are used.
    scheduler : the address of a Dask scheduler to run on instead.

    Returns
    -------
    A DataFrame with a row for each case: its settings, then each metric's mean, and its standard
    error in `<metric>_se`.

    Raises
    ------
    InputError : if the spec, or code of your own, cannot be used.
    RunError : if a worker or the cluster fails.
    """
    with one_thread():
        study, runner = _study("simulate", spec, settings), Runner(jobs, scheduler)
        measuring.check_size(study.measured, runner)
        limits = LimitEstimates(study, runner)
        measured = measuring.measure(study.measured, runner)
        return limits.added_to(tables.simulation_table(study.measured, measured), study.measured)


def compare(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: object,
) -> pd.DataFrame:
    """Whether the simulation agrees with our theory, or with your `formula`.

    Parameters
    ----------
    spec, jobs, scheduler, **settings : as in `simulate`. With `within=0.02`, it works until it
        could tell an error of 2%.

    Returns
    -------
    A DataFrame with a row for each case and judged metric. Its `verdict` is `agree`, `disagree` or
    `inconclusive`, and its `reason` says why.

    Raises
    ------
    InputError, RunError : as in `simulate`.
    """
    with one_thread():
        study, runner = _study("compare", spec, settings), Runner(jobs, scheduler)
        comparison = Comparison(study, runner)
        measuring.check_size(comparison.first_looks, runner)
        return comparison.table(measuring.measure(comparison.first_looks, runner))


def _study(command: str, spec: SpecSource, settings: Mapping[str, object]) -> Study:
    if isinstance(spec, Mapping):
        document = from_python(spec, Place("the spec"))
    else:
        _, document = open_spec(spec if spec is None or isinstance(spec, str) else Path(spec))
    flags = from_python(settings, Place("")).as_mapping("keywords")
    study = Study(read_spec(document, flags))
    study.check_for(command)
    return study
