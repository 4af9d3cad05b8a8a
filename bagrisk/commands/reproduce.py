"""Running the bundled experiments into a gallery."""

from collections import Counter
from pathlib import Path

from bagrisk.commands.run import Flags, Run, RunOptions, reproduce
from bagrisk.core.errors import InputError
from bagrisk.core.threads import one_thread
from bagrisk.files.documents import read_flags
from bagrisk.reports.gallery import gallery_page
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


def run_reproduce(names: list[str], flags: Flags, options: RunOptions) -> bool:
    """Run the named experiments, or else all, and return whether every one passed.

    All are checked before the first is run.
    """
    listener = options.listener
    path = options.out or Path("outputs", "quick" if options.quick else "gallery")
    gallery = ResultsFolder(path, listener.tell)
    gallery.check_free([PAGE])
    totals, failed = Counter(agree=0, disagree=0, inconclusive=0), []
    with one_thread():
        runs = {}
        for name in names or bundled():
            try:
                source, document = open_bundled(name)
            except InputError as error:
                if names or not isinstance(error.__cause__, ModuleNotFoundError):
                    raise
                listener.tell(f"{name} is skipped: it needs the extra sklearn.")
                continue
            spec = read_spec(document, read_flags(flags), quick=options.quick)
            runs[source.stem] = Run(reproduce, Study(spec), path / source.stem, options)
        if options.dry_run:
            listener.show("\n".join(f"{name}: {run.forecast()}" for name, run in runs.items()))
            return True
        for name, run in runs.items():
            run.execute()
            listener.show(_verdicts_text(run))
            totals.update(run.verdicts or {})
            if not run.passes():
                failed.append(name)
    listener.show(f"\nIn all: {counts_in_words(totals)}.\nWrote {_write_page(gallery)}")
    if failed:
        listener.tell(f"Did not pass: {', '.join(failed)}.")
    return not failed


def _write_page(gallery: ResultsFolder) -> Path:
    """Write the gallery's page. It also shows the experiments that earlier runs left there."""
    records = {name: ResultsFolder(gallery.path / name).record() for name in bundled()}
    drawn = {
        name: record for name, record in records.items() if "figure.png" in record.get("files", ())
    }
    with gallery.locked():
        return gallery.write({PAGE: gallery_page(drawn)}, "gallery", {})[0]


def _verdicts_text(run: Run) -> str:
    folder, comparison = f"{run.folder.path!s:32}", run.plan.results.get("comparison.csv")
    if comparison is None:
        return f"{folder}  nothing to judge"
    counts, closeness = verdict_counts(comparison), closeness_in_words(comparison)
    lines = [f"{folder}  {counts_in_words(counts)}" + (f" ({closeness})" if closeness else "")]
    if counts["disagree"]:
        lines += comparison_text(comparison, run.plan.naming)
    return "\n".join(lines)
