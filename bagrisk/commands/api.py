"""The commands as Python functions. They write no files, apart from a cache if it is asked for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bagrisk.commands.python_listener import PythonListener
from bagrisk.commands.python_specs import SpecSource, python_spec
from bagrisk.core.errors import InputError
from bagrisk.core.threads import one_thread
from bagrisk.execution.runner import Runner
from bagrisk.figures.content.build import make_chart
from bagrisk.figures.content.layout import cases_given_x, cases_to_measure, plan_layouts
from bagrisk.results.folder import ResultsFolder
from bagrisk.study import measuring
from bagrisk.study import result_tables as tables
from bagrisk.study.comparing import Comparison
from bagrisk.study.sharp_means import SharpEstimates
from bagrisk.study.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str] | None
LISTENER = PythonListener()


def theory(spec: SpecSource = None, **settings: object) -> pd.DataFrame:
    """The limiting metrics.

    Parameters
    ----------
    spec : a YAML file, the name of a bundled experiment, or a mapping with a spec's keys.
        Without it, the experiment `default` is used.
    **settings : any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does.
        `formula`, `member`, `sampling` and `activation` also take code of your own, and
        `covariance`, `signal` and the profiles an array in place of a file.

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
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """The metrics by Monte Carlo.

    Parameters
    ----------
    spec, **settings : as in `theory`. With `within`, the limit itself is estimated too.
    jobs : the number of worker processes. By default, all cores are used.
    scheduler : the address of a Dask scheduler to run on instead.
    cache : a folder that keeps finished replicates for later calls. A results folder will do.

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
        study, runner = _study("simulate", spec, settings), _runner(jobs, scheduler, cache)
        measuring.check_size(study.measured, runner)
        limits = SharpEstimates(study, runner)
        measured = measuring.measure(study.measured, runner)
        table = limits.added_to(tables.simulation_table(study.measured, measured), study.measured)
    _tell(tables.reason_notes(table))
    return table


def compare(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """Whether the simulation agrees with our theory, or with your `formula`.

    Parameters
    ----------
    spec, jobs, scheduler, cache, **settings : as in `simulate`. With `within=0.02`, it works
        until it could tell an error of 2%.

    Returns
    -------
    A DataFrame with a row for each case and judged metric. Its `verdict` is `agree`, `disagree` or
    `inconclusive`, and its `reason` says why.

    Raises
    ------
    InputError, RunError : as in `simulate`.
    """
    with one_thread():
        study, runner = _study("compare", spec, settings), _runner(jobs, scheduler, cache)
        comparison = Comparison(study, runner)
        measuring.check_size(comparison.first_looks, runner)
        return comparison.table(measuring.measure(comparison.first_looks, runner))


def replicates(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """The values behind the means of `simulate`.

    Parameters
    ----------
    spec, jobs, scheduler, cache, **settings : as in `simulate`.

    Returns
    -------
    A DataFrame with a row for each case and `replicate`: the settings, each metric as it enters the
    mean, and `<metric>_given_x`, the value for one fit, from which medians and bands are taken.

    Raises
    ------
    InputError, RunError : as in `simulate`.
    """
    with one_thread():
        study, runner = _study("simulate", spec, settings), _runner(jobs, scheduler, cache)
        measuring.check_size(study.measured, runner, study.simulated)
        measured = measuring.measure(study.measured, runner, study.simulated)
        return tables.replicates_table(study.measured, measured)


def plot(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> "Figure":
    """The figure of theory and simulation.

    Parameters
    ----------
    spec, jobs, scheduler, cache, **settings : as in `simulate`. The keywords `plot` and `figure`
        give the panels and the look, as those keys of a spec do.

    Returns
    -------
    A Matplotlib figure, whose first `axes` are its panels. A notebook shows it, and its `savefig`
    keeps its size and its fonts.

    Raises
    ------
    InputError, RunError : as in `simulate`.
    """
    from bagrisk.figures.drawing.figure import draw_chart  # the other functions need no Matplotlib
    from bagrisk.figures.drawing.style import style_of

    with one_thread():
        study, runner = _study("plot", spec, settings), _runner(jobs, scheduler, cache)
        layouts, style = plan_layouts(study, LISTENER.tell), style_of(study.spec.figure)
        cases, given_x = cases_to_measure(study, layouts), cases_given_x(layouts)
        measuring.check_size(cases, runner, given_x)
        measured = measuring.measure(cases, runner, given_x)
        if study.simulated:
            _tell(tables.reason_notes(tables.simulation_table(study.simulated, measured)))
        return draw_chart(make_chart(study, layouts, measured), style, LISTENER.tell)


def _study(command: str, spec: SpecSource, settings: Mapping[str, object]) -> Study:
    study = Study(python_spec(spec, settings))
    study.check_for(command)
    _tell(study.notes())
    return study


def _runner(jobs: int | None, scheduler: str | None, cache: Folder) -> Runner:
    if cache is None:
        return Runner(jobs, scheduler, listener=LISTENER)
    folder = Path(cache).expanduser()
    if folder.is_file():
        raise InputError(f"cache: {folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    return Runner(jobs, scheduler, ResultsFolder(folder).cache_path, LISTENER)


def _tell(notes: list[str]) -> None:
    for note in notes:
        LISTENER.tell(note)
