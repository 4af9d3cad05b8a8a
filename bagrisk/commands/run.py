"""One run of a spec: check everything, compute, write the files, and give a summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd

from bagrisk.commands.summary import comparison_lines, naming_columns, summary_lines
from bagrisk.core.listener import Listener
from bagrisk.core.threads import one_thread
from bagrisk.execution import machine
from bagrisk.execution.runner import Runner
from bagrisk.figures.content.build import make_chart
from bagrisk.figures.content.layout import cases_given_x, cases_to_measure, plan_layouts
from bagrisk.figures.drawing.canvas import saved
from bagrisk.figures.drawing.comparison import draw_comparison, verdict_counts
from bagrisk.figures.drawing.figure import draw_chart
from bagrisk.figures.drawing.sizes import draw_sizes
from bagrisk.figures.drawing.style import style_of
from bagrisk.files.documents import read_flags
from bagrisk.files.plugins import Plugins
from bagrisk.reports.terminal import duration_in_words, table_text
from bagrisk.results.csv_output import csv_bytes
from bagrisk.results.folder import ResultsFolder, default_folder
from bagrisk.spec.document import Spec, read_spec
from bagrisk.spec.experiments import open_spec
from bagrisk.spec.panels import SeriesPanel
from bagrisk.spec.record import resolved_spec
from bagrisk.study import measuring
from bagrisk.study import result_tables as tables
from bagrisk.study.case import Case
from bagrisk.study.comparing import Comparison, Pair
from bagrisk.study.extrapolation import sizes_table
from bagrisk.study.refinement import Refinement
from bagrisk.study.sharp_means import SharpEstimates
from bagrisk.study.study import Study

QUICK_FINENESS = 0.2
Flags = Mapping[str, Sequence[str] | None]
Tables = dict[str, pd.DataFrame]  # by file name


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


def run_command(command: str, spec: str | None, flags: Flags, options: RunOptions) -> bool:
    """Run `theory`, `simulate`, `compare` or `plot`. False means that a comparison failed."""
    code = Plugins(options.plugins)
    source, document = open_spec(spec, code)
    show = options.listener.show
    with one_thread():
        folder = options.out or default_folder(source)
        run = Run(command, read_spec(document, read_flags(flags, code)), folder, options)
        if options.dry_run:
            show(table_text(tables.cases_table(run.study.cases), run.naming(), []))
            show(run.forecast())
            return True
        results, paths = run.execute()
    show("\n".join([*run.summary(results), *(f"Wrote {path}" for path in paths)]))
    return command != "compare" or run.passes(results["comparison.csv"])


class Run:
    """A command on a spec. Making one checks all that can be wrong, and touches no file."""

    def __init__(self, command: str, spec: Spec, folder: Path, options: RunOptions) -> None:
        self.command, self.options = command, options
        self.tell = cache(options.listener.tell)  # each note once
        self.folder = ResultsFolder(folder, self.tell)
        self.runner = Runner(
            options.jobs, options.scheduler, self.folder.cache_path, options.listener
        )
        self.study = study = Study(spec)
        study.check_for(command)
        self.layouts = plan_layouts(study, self.tell)
        if options.quick:
            self.layouts = [replace(layout, fineness=QUICK_FINENESS) for layout in self.layouts]
        self.style = style_of(spec.figure)
        self.comparison = None
        if command in ("compare", "reproduce") and study.comparisons():
            self.comparison = Comparison(study, self.runner)
        self.limits = SharpEstimates(study, self.runner) if command == "simulate" else None
        self.to_measure = self._cases_to_measure()
        self.given_x = set() if command in ("theory", "compare") else cases_given_x(self.layouts)
        self.given_x |= set(study.simulated if options.replicates else ())
        measuring.check_size(self.to_measure, self.runner, self.given_x)
        self.theory = tables.theory_table([case for case in study.cases if case.has_limits])
        self.names = self._file_names()
        self.folder.check_free(self.names)

    def forecast(self) -> str:
        guesses = [refinement.guess() for refinement in self._refinements().values()]
        further = [*guesses, measuring.request_given_x(self.given_x)]
        found = measuring.forecast(self.to_measure, self.runner, further)
        return (
            f"{len(self.study.cases):,} case(s) and {found.replicates:,} replicates, "
            f"of which {found.cached:,} are cached.\n"
            f"About {duration_in_words(found.seconds)} and "
            f"{machine.size_in_words(found.memory_bytes)} on {found.workers} worker(s) here."
            + (
                " The scatter of the first replicates may change that severalfold."
                if guesses
                else ""
            )
        )

    def execute(self) -> tuple[Tables, list[Path]]:
        """The tables, and the paths written."""
        if self._refinements():
            self.tell(self.forecast())
        with self.folder.locked():
            measured = measuring.measure(self.to_measure, self.runner, self.given_x)
            results, files = self._products(measured)
            paths = self.folder.write(files, self.study.identity(), self._details(results))
        for note in self._notes(results):
            self.tell(note)
        return results, paths

    def passes(self, comparison: pd.DataFrame) -> bool:
        """Whether no verdict disagrees, and few enough are inconclusive."""
        counts, most = verdict_counts(comparison), self.study.spec.run_options["max_inconclusive"]
        is_settled = counts["inconclusive"] / len(comparison) <= most
        if not is_settled:
            self.tell(
                f"{counts['inconclusive']} of {len(comparison)} verdict(s) are inconclusive, "
                f"and max_inconclusive allows {100 * most:g}%."
            )
        return is_settled and not counts["disagree"]

    def naming(self) -> list[str]:
        return naming_columns(self.study.cases)

    def summary(self, results: Tables) -> list[str]:
        if self.comparison:
            return comparison_lines(self.comparison, results["comparison.csv"], self.naming())
        panels = [layout.spec for layout in self.layouts]
        drawn = [metric for panel in panels if isinstance(panel, SeriesPanel) for metric in panel.y]
        return summary_lines(self.study, results, drawn)

    def _refinements(self) -> dict[Pair, Refinement]:
        owner = self.comparison or self.limits
        return owner.refinements if owner else {}

    def _cases_to_measure(self) -> list[Case]:
        if self.command == "theory":
            return []
        if self.command == "compare" and self.comparison:
            return self.comparison.first_looks
        return cases_to_measure(self.study, self.layouts)

    def _file_names(self) -> list[str]:
        study = self.study
        wanted = {
            f"figure.{self.options.file_format}": self.command in ("plot", "reproduce"),
            "figure.csv": self.command in ("plot", "reproduce"),
            "theory.csv": self.command in ("theory", "plot", "reproduce") and len(self.theory) > 0,
            "theory.png": self.command == "theory",
            "simulation.csv": self.command not in ("theory", "compare") and bool(study.simulated),
            "timing.csv": self.command not in ("theory", "compare") and bool(study.timed),
            "replicates.csv": self.options.replicates,
            "simulation.png": self.command == "simulate",
            "comparison.csv": self.comparison is not None,
            "comparison.png": self.comparison is not None,
            # These two are written only if some case goes up the sizes.
            "sizes.csv": self.comparison is not None or bool(self._refinements()),
            "sizes.png": self.command == "simulate" and bool(self._refinements()),
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def _products(self, measured: measuring.Measurements) -> tuple[Tables, dict[str, bytes]]:
        study, results, files = self.study, {"theory.csv": self.theory}, {}
        if "simulation.csv" in self.names:
            results["simulation.csv"] = tables.simulation_table(study.simulated, measured)
        if "replicates.csv" in self.names:
            results["replicates.csv"] = tables.replicates_table(study.measured, measured)
        if "timing.csv" in self.names:
            results["timing.csv"] = tables.timing_table(study.timed, measured)
        if self.limits and "simulation.csv" in results:
            results["simulation.csv"] = self.limits.added_to(
                results["simulation.csv"], study.simulated
            )
        if self.comparison:
            results["comparison.csv"] = self.comparison.table(measured)
        sizes = sizes_table(self._refinements())
        if len(sizes):
            results["sizes.csv"] = sizes
        if len(sizes) and "sizes.png" in self.names:
            files["sizes.png"] = draw_sizes(sizes, self.naming(), study.spec.title, self.tell)
        if self.comparison:
            comparison = results["comparison.csv"]
            files["comparison.png"] = draw_comparison(
                comparison, sizes, self.naming(), study.spec.title, self.tell
            )
        if self.command != "compare":
            chart = make_chart(study, self.layouts, measured)
            picture = next(name for name in self.names if not name.endswith(".csv"))
            files[picture] = saved(
                draw_chart(chart, self.style, self.tell), picture.rpartition(".")[2]
            )
            results["figure.csv"] = chart.table()
        made = [name for name in self.names if name in files or name in results]
        return results, {name: files.get(name) or csv_bytes(results[name]) for name in made}

    def _details(self, results: Tables) -> dict[str, object]:
        """What `run.json` says of the run."""
        spec = replace(self.study.spec, panels=[layout.spec for layout in self.layouts])
        details: dict[str, object] = {"spec": resolved_spec(spec)}
        if self.options.quick:
            details["quick"] = True
        if self.options.plugins:
            details["plugins"] = [path.as_posix() for path in self.options.plugins]
        if self.comparison:
            details["verdicts"] = verdict_counts(results["comparison.csv"])
        return details

    def _notes(self, results: Tables) -> list[str]:
        simulation = results.get("simulation.csv")
        return self.study.notes() + ([] if simulation is None else tables.reason_notes(simulation))
