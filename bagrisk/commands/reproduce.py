"""Running the bundled experiments into a gallery."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bagrisk.commands.run import Flags, Run, RunOptions, reproduce
from bagrisk.core.errors import InputError
from bagrisk.core.listener import Listener, Recorder
from bagrisk.core.threads import one_thread
from bagrisk.execution import machine
from bagrisk.execution.workers import run_locally
from bagrisk.files.documents import read_flags
from bagrisk.montecarlo.cost import operations
from bagrisk.montecarlo.trial import Trial
from bagrisk.reports.gallery import gallery_page
from bagrisk.reports.terminal import naming_columns, wrapped
from bagrisk.reports.verdicts import (
    closeness_in_words,
    comparison_text,
    counts_in_words,
    verdict_counts,
)
from bagrisk.results.folder import ResultsFolder
from bagrisk.spec.document import read_spec
from bagrisk.spec.experiments import bundled, open_bundled
from bagrisk.study.study import Study

PAGE = "README.md"
LEAST_IN_LANE = 4  # experiments; with fewer, one lane would finish long before another
BYTES_OF_LANE, MOST_TIMED_AT_ONCE = 2e9, 2
OPERATIONS_OF_FIGURE, OPERATIONS_OF_SLOW_LIMIT, LIMITS_OF_SEARCH = 1e11, 1e10, 20


class Report(NamedTuple):
    """The outcome of one bundled experiment, for `reproduce` to print.

    It holds the text of the results, notes for the user, the count of each kind of verdict, and
    whether the experiment passed.
    """

    text: str
    notes: list[str]
    verdicts: dict[str, int]
    passes: bool


@dataclass(frozen=True, eq=False)
class Experiment:
    """A bundled experiment as a job that another process can run."""

    name: str
    flags: Flags
    folder: Path
    options: RunOptions
    operations: float = 0.0

    def prepared(self) -> Run:
        """Return the experiment's `Run`, which has checked the spec and computed nothing yet."""
        document = open_bundled(self.name)[1]
        spec = read_spec(document, read_flags(self.flags), quick=self.options.quick)
        return Run(reproduce, Study(spec), self.folder, self.options)

    def run(self) -> Report:
        """Run the experiment in a worker process, and return its `Report`.

        A worker has no terminal, so notes for the user are collected in the report.
        """
        recorder = Recorder()
        with one_thread():
            report = replace(self, options=replace(self.options, listener=recorder)).run_here()
        return report._replace(notes=recorder.notes)

    def run_here(self) -> Report:
        run = self.prepared()
        run.execute()
        return Report(_verdicts_text(run), [], run.verdicts or {}, run.passes())


def run_reproduce(names: list[str], flags: Flags, options: RunOptions) -> bool:
    """Run the named experiments, or else all, and return whether every one passed."""
    listener = options.listener
    path = options.out or Path("outputs", "quick" if options.quick else "gallery")
    gallery = ResultsFolder(path, listener.tell)
    gallery.check_free([PAGE])
    totals, failed = Counter(agree=0, disagree=0, inconclusive=0), []
    with one_thread():
        experiments = [
            Experiment(name, flags, path / name, options) for name in _available(names, listener)
        ]
        if options.dry_run:
            lines = [f"{each.name}: {each.prepared().forecast()}" for each in experiments]
            listener.show("\n".join(lines))
            return True
        for experiment, report in _run_all(experiments, options):
            for note in report.notes:
                listener.tell(note)
            listener.show(report.text)
            totals.update(report.verdicts)
            if not report.passes:
                failed.append(experiment.name)
    listener.show(f"\nIn all: {counts_in_words(totals)}.\nWrote {_write_page(gallery)}")
    if failed:
        listener.tell(f"Did not pass: {', '.join(sorted(failed))}.")
    return not failed


def _available(names: list[str], listener: Listener) -> list[str]:
    """Return the `names` of the experiments to run, checked and without repeats.

    With no names, they are all the bundled experiments whose optional packages are installed.
    """
    found = []
    for name in names or bundled():
        try:
            found.append(open_bundled(name)[0].stem)
        except InputError as error:
            if names or not isinstance(error.__cause__, ModuleNotFoundError):
                raise
            listener.tell(f"{name} is skipped: it needs the extra sklearn.")
    return list(dict.fromkeys(found))


def _run_all(
    experiments: list[Experiment], options: RunOptions
) -> Iterator[tuple[Experiment, Report]]:
    """Run the bundled experiments, and yield each with its report as it finishes.

    Computing a theory and drawing a figure use only one core. So, if there are many experiments,
    several run side by side and share out the cores. Those that time their fits run first, and
    beside at most one other, so that they do not wait for the memory or for a core.
    """
    cores = options.jobs or machine.usable_cores()
    lanes = machine.workers_for(len(experiments) // LEAST_IN_LANE, BYTES_OF_LANE, cores)
    if lanes == 1 or options.scheduler:
        yield from ((each, each.run_here()) for each in experiments)
        return
    timed, others = list[Experiment](), list[Experiment]()
    shared = replace(options, listener=Listener(), jobs=cores // lanes)
    for each in experiments:
        study = Study(read_spec(open_bundled(each.name)[1], {}, quick=options.quick))
        job = replace(each, options=shared, operations=_rough_work(study))
        (timed if study.timed else others).append(job)
    others.sort(key=lambda each: -each.operations)  # so that the lanes end together
    at_once = min(MOST_TIMED_AT_ONCE, machine.physical_cores())
    rounds = [(timed + others, lanes)] if lanes <= at_once else [(timed, at_once), (others, lanes)]
    for jobs, workers in rounds:
        with closing(run_locally(jobs, workers)) as finished:
            yield from finished


def _rough_work(study: Study) -> float:
    """Return a rough count of a study's floating-point operations, to start long studies first.

    The count does not tune the settings that are `best`, and ignores work that cases could share.
    """
    reps = {Trial(case.untuned, None, 0): case.settings["reps"] for case in study.simulated}
    slow = [case for case in study.cases if case.coverage.theory.is_slow(case.untuned)]
    limits = sum(LIMITS_OF_SEARCH if case.tuned else 1 for case in slow)
    simulating = sum(operations([trial]) * count for trial, count in reps.items())
    return OPERATIONS_OF_FIGURE + OPERATIONS_OF_SLOW_LIMIT * limits + simulating


def _write_page(gallery: ResultsFolder) -> Path:
    """Write the gallery's page. It also shows the experiments that earlier runs left there."""
    records = {name: ResultsFolder(gallery.path / name).record() for name in bundled()}
    drawn = {
        name: record for name, record in records.items() if "figure.png" in record.get("files", ())
    }
    with gallery.locked():
        return gallery.write({PAGE: gallery_page(drawn)}, "gallery", {})[0]


def _verdicts_text(run: Run) -> str:
    folder, comparison = f"{run.folder.path!s:34}", run.plan.results.get("comparison.csv")
    if comparison is None:
        return f"{folder}  nothing to judge"
    counts, closeness = verdict_counts(comparison), closeness_in_words(comparison)
    lines = [f"{folder}  {counts_in_words(counts)}"]
    if closeness:
        lines.append(wrapped(closeness, 4))
    if counts["disagree"]:
        lines += comparison_text(comparison, naming_columns(comparison, run.plan.naming))
    return "\n".join(lines)
