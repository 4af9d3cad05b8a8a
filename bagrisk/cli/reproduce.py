"""Running the bundled experiments into a gallery."""

from collections import Counter
from pathlib import Path

import typer

from bagrisk.cli.console import progress, tell
from bagrisk.cli.runs import Run, exit_by
from bagrisk.estimator.threads import one_thread
from bagrisk.files.results import ResultsFolder
from bagrisk.report.comparison import comparison_text, counts_in_words, verdict_counts
from bagrisk.report.gallery import gallery_page
from bagrisk.study.experiments import bundled, open_bundled
from bagrisk.study.runner import Runner
from bagrisk.study.spec import read_spec

PAGE = "README.md"


def run_reproduce(
    names: list[str],
    quick: bool,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
) -> None:
    gallery = ResultsFolder(out or Path("outputs", "quick" if quick else "gallery"))
    gallery.check_free([PAGE])
    runner = Runner(jobs, scheduler, tell=tell, progress=progress)
    totals = Counter(agree=0, disagree=0, inconclusive=0)
    with one_thread():
        runs = {}
        for source, document in map(open_bundled, names or bundled()):
            spec = read_spec(document, {}, quick=quick)
            runs[source.stem] = Run("reproduce", spec, gallery.path / source.stem, runner)
        for name, run in runs.items():
            if dry_run:
                typer.echo(f"{name}: {run.estimate()}")
            else:
                totals.update(_reproduce(run))
    if dry_run:
        return
    # The page also keeps the experiments that earlier runs left here.
    records = {name: ResultsFolder(gallery.path / name).record() for name in bundled()}
    records = {name: r for name, r in records.items() if "figure.png" in r.get("files", ())}
    with gallery.locked(tell):
        (page,) = gallery.write({PAGE: gallery_page(records, quick=quick)}, "gallery", {})
    typer.echo(f"\nIn all: {counts_in_words(totals)}.\nWrote {page}")
    exit_by(totals)


def _reproduce(run: Run) -> dict[str, int]:
    table = run.execute()[0].get("comparison.csv")
    counts = {} if table is None else verdict_counts(table)
    typer.echo(f"{run.folder.path!s:32}  {counts_in_words(counts) or 'nothing to judge'}")
    if counts.get("disagree"):
        typer.echo("\n".join(comparison_text(table, run.naming())))
    return counts
