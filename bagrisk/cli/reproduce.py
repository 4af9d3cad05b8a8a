"""Running the bundled experiments into a gallery."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import typer

from bagrisk.cli.console import DISAGREEMENT, progress, show, tell
from bagrisk.cli.options import Flags
from bagrisk.cli.runs import Run
from bagrisk.estimator.threads import one_thread
from bagrisk.files.documents import read_flags
from bagrisk.files.results import ResultsFolder
from bagrisk.report.comparison import (
    closeness_in_words,
    comparison_text,
    counts_in_words,
    verdict_counts,
)
from bagrisk.report.gallery import gallery_page
from bagrisk.study.experiments import bundled, open_bundled
from bagrisk.study.runner import Runner
from bagrisk.study.spec import read_spec

PAGE = "README.md"


def run_reproduce(
    names: list[str],
    quick: bool,
    flags: Mapping[str, Flags],
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
) -> None:
    gallery = ResultsFolder(out or Path("outputs", "quick" if quick else "gallery"), tell)
    gallery.check_free([PAGE])
    runner = Runner(jobs, scheduler, tell=tell, progress=progress)
    totals = Counter(agree=0, disagree=0, inconclusive=0)
    failed = []
    with one_thread():
        runs = {}
        for source, document in map(open_bundled, names or bundled()):
            spec = read_spec(document, read_flags(flags), quick=quick)
            runs[source.stem] = Run(
                "reproduce", spec, gallery.path / source.stem, runner, quick=quick
            )
        for name, run in runs.items():
            if dry_run:
                show(f"{name}: {run.estimate()}")
            else:
                table = run.execute()[0].get("comparison.csv")
                _show_verdicts(run, table)
                if table is not None:
                    totals.update(verdict_counts(table))
                    if not run.passes(table):
                        failed.append(name)
    if dry_run:
        return
    # The page also keeps the experiments that earlier runs left here.
    records = {name: ResultsFolder(gallery.path / name).record() for name in bundled()}
    records = {name: r for name, r in records.items() if "figure.png" in r.get("files", ())}
    with gallery.locked():
        (page,) = gallery.write({PAGE: gallery_page(records)}, "gallery", {})
    show(f"\nIn all: {counts_in_words(totals)}.\nWrote {page}")
    if failed:
        tell(f"Did not pass: {', '.join(failed)}.")
        raise typer.Exit(DISAGREEMENT)


def _show_verdicts(run: Run, table: pd.DataFrame | None) -> None:
    if table is None:
        show(f"{run.folder.path!s:32}  nothing to judge")
        return
    counts, closeness = verdict_counts(table), closeness_in_words(table)
    show(
        f"{run.folder.path!s:32}  {counts_in_words(counts)}"
        + (f" ({closeness})" if closeness else "")
    )
    if counts["disagree"]:
        show("\n".join(comparison_text(table, run.naming())))
