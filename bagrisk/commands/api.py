"""The commands as Python functions. They write no files, apart from a cache if it is asked for."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bagrisk.commands import plan as plans
from bagrisk.commands.plan import Plan
from bagrisk.commands.python_listener import PythonListener
from bagrisk.commands.python_specs import SpecSource, python_spec
from bagrisk.core.errors import InputError
from bagrisk.core.threads import one_thread
from bagrisk.execution.runner import Runner
from bagrisk.results.folder import ResultsFolder
from bagrisk.study.overview import overview_document, overview_study
from bagrisk.study.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str] | None
LISTENER = PythonListener()


def theory(spec: SpecSource = None, **settings: object) -> pd.DataFrame:
    """Compute the limit of the risk, and of the other metrics, as n and d grow.

    Parameters
    ----------
    spec : path, str or mapping, optional
        A YAML file, the name of a bundled experiment, or a mapping with a spec's keys. The default
        is the experiment `default`.
    **settings
        Any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does. An array
        or a DataFrame may stand for a file. `formula`, `member`, `metrics`, `sampling`,
        `activation`, `link` and `kernel` also take code of your own.

    Returns
    -------
    DataFrame
        A row for each case: its settings, then its metrics. Those of a `formula` are in the
        columns `formula_<metric>`.

    Raises
    ------
    InputError
        If the spec cannot be used, or no theory covers one of its cases.
    """
    return _run(plans.theory, spec, settings)["theory.csv"]


def simulate(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """Measure the risk, and the other metrics, by Monte Carlo.

    Parameters
    ----------
    spec : path, str or mapping, optional
        A YAML file, the name of a bundled experiment, or a mapping with a spec's keys. The default
        is the experiment `default`.
    jobs : int, optional
        The number of worker processes. By default, all cores are used.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    cache : path, optional
        A folder that keeps finished replicates for later calls. A results folder will do.
    **settings
        Any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does. An array
        or a DataFrame may stand for a file. `formula`, `member`, `metrics`, `sampling`,
        `activation`, `link` and `kernel` also take code of your own.
        With `within`, the limit itself is estimated too.

    Returns
    -------
    DataFrame
        A row for each case: its settings, then each metric's mean, and its standard error in
        `<metric>_se`.

    Raises
    ------
    InputError
        If the spec, or code of your own, cannot be used.
    RunError
        If a worker or the cluster fails.
    """
    command = partial(plans.simulate, with_timed=True)
    return _run(command, spec, settings, jobs, scheduler, cache)["simulation.csv"]


def compare(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """Judge whether a simulation agrees with our theory, or with your `formula`.

    Parameters
    ----------
    spec : path, str or mapping, optional
        A YAML file, the name of a bundled experiment, or a mapping with a spec's keys. The default
        is the experiment `default`.
    jobs : int, optional
        The number of worker processes. By default, all cores are used.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    cache : path, optional
        A folder that keeps finished replicates for later calls. A results folder will do.
    **settings
        Any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does. An array
        or a DataFrame may stand for a file. `formula`, `member`, `metrics`, `sampling`,
        `activation`, `link` and `kernel` also take code of your own.
        With `within=0.02`, the simulation goes on until an error of 2% would show.

    Returns
    -------
    DataFrame
        A row for each case and judged metric. Its `verdict` is `agree`, `disagree` or
        `inconclusive`, and its `reason` says why.

    Raises
    ------
    InputError
        If the spec, or code of your own, cannot be used.
    RunError
        If a worker or the cluster fails.
    """
    return _run(plans.compare, spec, settings, jobs, scheduler, cache)["comparison.csv"]


def replicates(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> pd.DataFrame:
    """Return the value of each metric in each replicate of a simulation.

    Parameters
    ----------
    spec : path, str or mapping, optional
        A YAML file, the name of a bundled experiment, or a mapping with a spec's keys. The default
        is the experiment `default`.
    jobs : int, optional
        The number of worker processes. By default, all cores are used.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    cache : path, optional
        A folder that keeps finished replicates for later calls. A results folder will do.
    **settings
        Any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does. An array
        or a DataFrame may stand for a file. `formula`, `member`, `metrics`, `sampling`,
        `activation`, `link` and `kernel` also take code of your own.

    Returns
    -------
    DataFrame
        A row for each case and `replicate`: the settings, each metric as it enters the mean, and
        `<metric>_given_x`, the value for one fit, from which medians and bands are taken.

    Raises
    ------
    InputError
        If the spec, or code of your own, cannot be used.
    RunError
        If a worker or the cluster fails.
    """
    return _run(plans.replicates, spec, settings, jobs, scheduler, cache)["replicates.csv"]


def plot(
    spec: SpecSource = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
    **settings: object,
) -> "Figure":
    """Draw the figure of a spec, with the theory as lines and the simulation as markers.

    Parameters
    ----------
    spec : path, str or mapping, optional
        A YAML file, the name of a bundled experiment, or a mapping with a spec's keys. The default
        is the experiment `default`.
    jobs : int, optional
        The number of worker processes. By default, all cores are used.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    cache : path, optional
        A folder that keeps finished replicates for later calls. A results folder will do.
    **settings
        Any setting or key of a spec, such as `gamma=[0.5, 2]`. Each acts as its flag does. An array
        or a DataFrame may stand for a file. `formula`, `member`, `metrics`, `sampling`,
        `activation`, `link` and `kernel` also take code of your own.
        `plot` and `figure` give the panels and the look, as those keys of a spec do.

    Returns
    -------
    matplotlib.figure.Figure
        Its first `axes` are the panels. A notebook shows it, and its `savefig` keeps its size and
        its fonts.

    Raises
    ------
    InputError
        If the spec, or code of your own, cannot be used.
    RunError
        If a worker or the cluster fails.
    """

    def command(plan: Plan) -> None:
        plans.plot(plan, "figure")
        plans.means(plan)  # for its notes

    if spec is None and "data" in settings:
        with one_thread():
            study = overview_study(python_spec(overview_document(), settings))
        return _run(command, study, {}, jobs, scheduler, cache)["figure"]
    return _run(command, spec, settings, jobs, scheduler, cache)["figure"]


def _run(
    command: Callable[[Plan], None],
    spec: SpecSource | Study,
    settings: Mapping[str, object],
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Folder = None,
) -> dict[str, Any]:
    with one_thread():
        study = spec if isinstance(spec, Study) else Study(python_spec(spec, settings))
        command(plan := Plan(study, _runner(jobs, scheduler, cache), LISTENER.tell))
        for note in plan.notes():
            LISTENER.tell(note)
        return plan.run()


def _runner(jobs: int | None, scheduler: str | None, cache: Folder) -> Runner:
    if cache is None:
        return Runner(jobs, scheduler, listener=LISTENER)
    folder = Path(cache).expanduser()
    if folder.is_file():
        raise InputError(f"cache: {folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    return Runner(jobs, scheduler, ResultsFolder(folder).cache_path, LISTENER)
