"""Running a command on a spec at the terminal, and writing its tables and figures to a folder."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bagrisk.commands import plan as plans
from bagrisk.commands.plan import Plan
from bagrisk.commands.summary import summary_lines
from bagrisk.commands.table_summary import forecast_lines, learning_lines
from bagrisk.core.errors import duration_in_words, size_in_words
from bagrisk.core.listener import Listener
from bagrisk.core.threads import one_thread
from bagrisk.execution.runner import Runner
from bagrisk.figures.content.chart import Naming
from bagrisk.figures.content.layout import naming
from bagrisk.figures.drawing.canvas import saved
from bagrisk.figures.drawing.comparison import draw_comparison
from bagrisk.figures.drawing.sizes import draw_sizes
from bagrisk.figures.drawing.style import style_of
from bagrisk.files.documents import Entry, Place, read_flag
from bagrisk.files.plugins import Plugins
from bagrisk.reports.terminal import naming_columns, table_text
from bagrisk.reports.verdicts import verdict_counts
from bagrisk.results.csv_output import csv_bytes
from bagrisk.results.folder import ResultsFolder, default_folder
from bagrisk.spec.document import has_data, read_spec
from bagrisk.spec.experiments import open_spec
from bagrisk.spec.own import is_param
from bagrisk.spec.record import resolved_spec
from bagrisk.spec.tables import READING
from bagrisk.study.extrapolation import Extrapolation, sizes_table
from bagrisk.study.measuring import Measurements
from bagrisk.study.overview import overview_document, overview_study
from bagrisk.study.result_tables import cases_table, varying
from bagrisk.study.study import Study

QUICK_FINENESS = 0.2
Flags = Mapping[str, Sequence[str] | None]


@dataclass(frozen=True)
class RunOptions:
    """How a command is run, as opposed to what it computes."""

    listener: Listener
    out: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    dry_run: bool = False
    file_format: str = "png"
    quick: bool = False
    replicates: bool = False
    plugins: Sequence[Path] = ()


Command = Callable[[Plan, RunOptions], None]


def theory(plan: Plan, options: RunOptions) -> None:
    plans.theory(plan)
    plans.plot(plan, "theory.png", simulated=False)


def simulate(plan: Plan, options: RunOptions) -> None:
    plans.simulate(plan)
    if options.replicates:
        plans.replicates(plan)
    plans.plot(plan, "simulation.png")

    def lines_in_n(measured: Measurements) -> Figure | None:
        sizes, spec = plan.results.get("sizes.csv"), plan.study.spec
        if sizes is None:
            return None
        return draw_sizes(sizes, _names_of_lines(plan), spec.title, spec.figure, plan.tell)

    if plan.refinements:
        _add_sizes(plan)
        plan.add("sizes.png", lines_in_n)


def compare(plan: Plan, options: RunOptions) -> None:
    def verdicts(measured: Measurements) -> Figure:
        table, sizes = plan.results["comparison.csv"], plan.results.get("sizes.csv", ())
        return draw_comparison(
            table, sizes, _names_of_lines(plan), spec.title, spec.figure, plan.tell
        )

    spec = plan.study.spec
    style_of(spec.figure)  # a fault in it is found now, and not after the simulation
    plans.compare(plan)
    _add_sizes(plan)
    plan.add("comparison.png", verdicts)


def plot(plan: Plan, options: RunOptions) -> None:
    plans.plot(plan, f"figure.{options.file_format}", numbers="figure.csv")
    plans.known_theory(plan)
    plans.means(plan)


def reproduce(plan: Plan, options: RunOptions) -> None:
    plot(plan, options)
    if all(case.has_limits for case in plan.study.simulated) and plan.study.comparisons():
        compare(plan, options)


def _names_of_lines(plan: Plan) -> list[Naming]:
    """Return a name for each case that is extrapolated in 1/n: its label and varying settings."""
    variables = varying(plan.study.cases)
    return [
        ((("label", case.spec.label),) if case.spec.label else ()) + naming(case, variables)
        for (case, _), refinement in plan.refinements.items()
        if isinstance(refinement, Extrapolation)
    ]


def _add_sizes(plan: Plan) -> None:
    """Add `sizes.csv` to the plan: the simulations at several n that are extrapolated to n = ∞.

    The file is written only if some case is extrapolated.
    """

    def make(measured: Measurements) -> pd.DataFrame | None:
        sizes = sizes_table(plan.refinements)
        return sizes if len(sizes) else None

    plan.add("sizes.csv", make)


def run_command(command: Command, spec: str | None, flags: Flags, options: RunOptions) -> bool:
    """Run `theory`, `simulate`, `compare` or `plot` on a spec, and print what it finds.

    Return False if a comparison did not pass, and otherwise True.
    """
    code, show = Plugins(options.plugins), options.listener.show
    source, document = open_spec(spec, code, has_data=bool(flags.get("data")))
    if spec is None and (data := flags.get("data")) and Path(data[0]).is_file():
        source = Path(f"{Path(data[0]).stem}-curves.yaml")  # `fit` has the table's own name
    is_overview = command is plot and spec is None and bool(flags.get("data"))
    document = overview_document() if is_overview else document
    with one_thread():
        read = read_spec(document, _entries(flags, code, document))
        study = overview_study(read) if is_overview else Study(read)
        run = Run(command, study, options.out or default_folder(source), options)
        if options.dry_run:
            cases = cases_table(run.plan.study.cases)
            show(table_text(cases, naming_columns(cases, run.plan.naming), []))
            show(run.forecast())
            return True
        paths = run.execute()
        lines = [*learning_lines(run.plan)] or summary_lines(run.plan)
        closing = forecast_lines(run.plan) if command is plot else []
    show("\n".join([*lines, *(f"Wrote {path}" for path in paths), *closing]))
    # The other cases are written, but a script must still learn that the user's code failed.
    if fault := run.plan.runner.failures.fault_in_code(
        c.simulation.trial for c in run.plan.cases if c.simulation.failure
    ):
        raise fault
    return run.passes()


def _entries(flags: Flags, code: Plugins, document: Entry) -> dict[str, Entry]:
    """Return the command-line flags that were given, parsed into entries of a spec, by name.

    Paths of data files, and options for reading a table such as `--target`, stay literal text. Any
    other flag is parsed as YAML.
    """
    entries, given = {}, {name: texts for name, texts in flags.items() if texts}
    literal = ("target", *READING) if has_data(document, given) else ()
    for name, texts in given.items():
        if name in literal or (name in ("data", "test_data") and all(map(os.path.isfile, texts))):
            place = Place("--" + name.replace("_", "-"))
            items = [Entry(text, place) for text in texts]
            entries[name] = items[0] if len(items) == 1 else Entry(items, place)
        else:
            entries[name] = read_flag(name, texts, code)
    return entries


class Run:
    """One command on one study, with its results folder.

    Creating a `Run` finds every fault in the input, and touches no file. `execute` does the work.
    """

    def __init__(self, command: Command, study: Study, folder: Path, options: RunOptions) -> None:
        self.options, self.tell = options, cache(options.listener.tell)  # each note once
        self.folder = ResultsFolder(folder, self.tell)
        runner = Runner(options.jobs, options.scheduler, self.folder.cache_path, options.listener)
        self.plan = Plan(study, runner, self.tell, QUICK_FINENESS if options.quick else 1.0)
        command(self.plan, options)
        self.panels = [layout.spec for layout in self.plan.layouts]
        self.folder.check_free(self.plan.makers)

    def forecast(self) -> str:
        found = self.plan.forecast()
        doubt = "\nThe scatter of the first replicates may change that severalfold."
        return (
            f"{len(self.plan.study.cases):,} case(s) and {found.replicates:,} replicates, "
            f"of which {found.cached:,} are cached.\n"
            f"About {duration_in_words(found.seconds)} and "
            f"{size_in_words(found.memory_bytes)} on {found.workers} worker(s) here."
        ) + (doubt if self.plan.refinements else "")

    def execute(self) -> list[Path]:
        """Compute the results, write them to the results folder, and return the files' paths."""
        if self.plan.refinements:
            self.tell(self.forecast())
        with self.folder.locked():
            files = {name: _content(name, result) for name, result in self.plan.run().items()}
            paths = self.folder.write(files, self.plan.study.identity(), self._details())
        for note in self.plan.notes():
            self.tell(note)
        return paths

    @property
    def verdicts(self) -> dict[str, int] | None:
        """The count of each kind of verdict, or None if nothing was judged."""
        table = self.plan.results.get("comparison.csv")
        return None if table is None else verdict_counts(table)

    def passes(self) -> bool:
        """Return whether no verdict is `disagree`, and few enough are `inconclusive`.

        The spec's `max_inconclusive` is the share allowed. A run without verdicts passes.
        """
        if (counts := self.verdicts) is None:
            return True
        most, total = self.plan.study.spec.run_options["max_inconclusive"], sum(counts.values())
        is_settled = counts["inconclusive"] / total <= most
        if not is_settled:
            self.tell(
                f"{counts['inconclusive']} of {total} verdict(s) are inconclusive, "
                f"and max_inconclusive allows {100 * most:g}%."
            )
        return is_settled and not counts["disagree"]

    def _details(self) -> dict[str, object]:
        """Return what `run.json` records of the run: its spec, plugins and verdicts."""
        details = {
            "spec": resolved_spec(replace(self.plan.study.spec, panels=self.panels)),
            "quick": self.options.quick,
            "plugins": [path.as_posix() for path in self.options.plugins],
            "verdicts": self.verdicts,
        }
        return {name: value for name, value in details.items() if value}


def _content(name: str, result: Any) -> bytes:
    file_format = name.rpartition(".")[2]
    if file_format == "csv":
        return csv_bytes(result, with_point=filter(is_param, result.columns))
    return saved(result, file_format)
