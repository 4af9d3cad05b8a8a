"""One run of a spec: check everything, compute, write the files, and print a summary."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from bagrisk.cli.console import DISAGREEMENT, progress, show, tell
from bagrisk.cli.options import Flags
from bagrisk.estimator.threads import one_thread
from bagrisk.execution import machine
from bagrisk.files.csv_output import csv_bytes
from bagrisk.files.documents import read_flags
from bagrisk.files.results import ResultsFolder, default_folder
from bagrisk.report.comparison import comparison_text, draw_comparison, verdict_counts
from bagrisk.report.figure import draw_chart
from bagrisk.report.terminal import duration_in_words, table_text
from bagrisk.study import tables
from bagrisk.study.charts import make_chart
from bagrisk.study.experiments import open_spec
from bagrisk.study.layout import plan_layouts
from bagrisk.study.record import resolved_spec
from bagrisk.study.runner import Measurements, Runner
from bagrisk.study.spec import Spec, read_spec
from bagrisk.study.study import Study
from bagrisk.study.values import BEST


def run_command(
    command: str,
    spec: str | None,
    flags: Mapping[str, Flags],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    file_format: str = "png",
) -> None:
    source, document = open_spec(spec)
    runner = Runner(jobs, scheduler, tell=tell, progress=progress)
    with one_thread():
        folder = out or default_folder(source)
        run = Run(command, read_spec(document, read_flags(flags)), folder, runner, file_format)
        if dry_run:
            show(table_text(tables.cases_table(run.study.cases), run.naming(), []))
            show(run.estimate())
            return
        results, paths = run.execute()
    show("\n".join([*run.summary(results), *(f"Wrote {path}" for path in paths)]))
    if command == "compare" and not run.passes(results["comparison.csv"]):
        raise typer.Exit(DISAGREEMENT)


class Run:
    """A command on a spec. Making one checks all that can be wrong, and touches no file."""

    def __init__(
        self,
        command: str,
        spec: Spec,
        folder: Path,
        runner: Runner,
        file_format: str = "png",
        quick: bool = False,
    ) -> None:
        self.quick = quick
        self.command, self.folder = command, ResultsFolder(folder, tell)
        self.runner = replace(runner, cache_path=self.folder.cache_path)
        self.study = study = Study(spec)
        self.layouts = plan_layouts(study, tell)
        self.pairs = study.comparisons() if command in ("compare", "reproduce") else []
        if command in ("simulate", "compare"):
            study.require(self.pairs if command == "compare" else study.measured, command)
        if not study.measured and not any(case.has_theory for case in study.cases):
            study.cases[0].require_theory()

        figure = [f"figure.{file_format}", "figure.csv"]
        figure += ["theory.csv"] * any(case.has_theory for case in study.cases)
        measured = ["simulation.csv"] * bool(study.simulated) + ["timing.csv"] * bool(study.timed)
        compared = ["comparison.csv", "comparison.png"] * bool(self.pairs)
        self.names = {
            "theory": ["theory.csv", "theory.png"],
            "simulate": [*measured, "simulation.png"],
            "compare": compared,
            "plot": figure + measured,
            "reproduce": figure + measured + compared,
        }[command]
        baselines = [b for layout in self.layouts for b in layout.baselines.values()]
        everything = study.measured + [b for b in baselines if b.case.simulate]
        self.to_measure = {"theory": [], "compare": study.simulated}.get(command, everything)
        self.runner.check(self.to_measure)
        with_theory = [case for case in study.cases if case.has_theory or command == "theory"]
        self.theory = tables.theory_table(with_theory)
        self.folder.check_free(self.names)

    def estimate(self) -> str:
        found = self.runner.estimate(self.to_measure)
        return (
            f"{len(self.study.cases):,} case(s) and {found.replicates:,} replicates, "
            f"of which {found.cached:,} are cached.\n"
            f"About {duration_in_words(found.seconds)} and "
            f"{machine.size_in_words(found.memory_bytes)} on {found.workers} worker(s) here."
        )

    def execute(self) -> tuple[dict[str, pd.DataFrame], list[Path]]:
        """The tables by file name, and the paths written."""
        with self.folder.locked():
            measured = self.runner.measure(self.to_measure)
            results, files = self._products(measured)
            spec = replace(self.study.spec, panels=[layout.spec for layout in self.layouts])
            details: dict[str, object] = {"spec": resolved_spec(spec)}
            if self.quick:
                details["quick"] = True
            if self.pairs:
                details["verdicts"] = verdict_counts(results["comparison.csv"])
            paths = self.folder.write(files, self.study.identity(), details)
        for note in self._notes(results):
            tell(note)
        return results, paths

    def passes(self, comparison: pd.DataFrame) -> bool:
        """Whether no verdict disagrees, and few enough are inconclusive."""
        counts, most = verdict_counts(comparison), self.study.spec.run_options["max_inconclusive"]
        is_settled = counts["inconclusive"] / len(comparison) <= most
        if not is_settled:
            tell(
                f"{counts['inconclusive']} of {len(comparison)} verdict(s) are inconclusive, "
                f"and max_inconclusive allows {100 * most:g}%."
            )
        return is_settled and not counts["disagree"]

    def _notes(self, results: Mapping[str, pd.DataFrame]) -> list[str]:
        notes = self.study.boundary_notes() + self.study.theory_notes()
        if "simulation.csv" in results:
            reasons = Counter(filter(None, results["simulation.csv"]["reason"]))
            notes += [f"In {count} case(s), {reason}." for reason, count in reasons.items()]
        return notes

    def naming(self) -> list[str]:
        """The columns that tell rows apart."""
        cases = self.study.cases
        names = tables.varying(cases) or ["gamma", "theta", "bags"]
        names += [
            f"{k}_used" for k in ("theta", "ridge") if any(c.settings[k] == BEST for c in cases)
        ]
        return ["label"] * (len({case.case.label for case in cases}) > 1) + names

    def summary(self, results: Mapping[str, pd.DataFrame]) -> list[str]:
        if "comparison.csv" in results:
            return list(comparison_text(results["comparison.csv"], self.naming()))
        drawn = [
            m for layout in self.layouts if layout.spec.kind != "heatmap" for m in layout.spec.y
        ]
        metrics = dict.fromkeys(
            [*drawn, "risk", "bias", "variance", "train_error", "norm2", "seconds"]
        )
        shown = [name for name in ("simulation.csv", "timing.csv") if name in results]
        return [self._table_text(results[name], metrics) for name in shown or ["theory.csv"]]

    def _table_text(self, table: pd.DataFrame, metrics: Collection[str]) -> str:
        first, *others = (metric for metric in metrics if metric in table)
        names, results = (
            [k for k in keys if k in table] for keys in (self.naming(), [first, f"{first}_se"])
        )
        return table_text(table, names, results, others)

    def _products(self, measured: Measurements) -> tuple[dict[str, pd.DataFrame], dict[str, bytes]]:
        study, results, files = self.study, {"theory.csv": self.theory}, {}
        if "simulation.csv" in self.names:
            results["simulation.csv"] = tables.simulation_table(study.simulated, measured)
        if "timing.csv" in self.names:
            results["timing.csv"] = tables.timing_table(study.timed, measured)
        if self.pairs:
            results["comparison.csv"] = tables.comparison_table(self.pairs, measured)
            files["comparison.png"] = draw_comparison(results["comparison.csv"], study.spec.title)
        if self.command != "compare":
            chart = make_chart(study, self.layouts, measured)
            picture = next(name for name in self.names if not name.endswith(".csv"))
            files[picture] = draw_chart(chart, picture.rpartition(".")[2])
            results["figure.csv"] = chart.table()
        return results, {name: files.get(name) or csv_bytes(results[name]) for name in self.names}
