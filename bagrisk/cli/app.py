"""The `bagrisk` program and its commands. Each imports late, so that `--help` is quick."""

import atexit
import gc
import io
import os
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from bagrisk import __version__
from bagrisk.cli import table_commands
from bagrisk.cli.console import DISAGREEMENT, Terminal, reported, show
from bagrisk.cli.help import GroupedCommand
from bagrisk.cli.options import (
    COMMAND_OPTIONS,
    DryRun,
    Flags,
    Jobs,
    Out,
    Scheduler,
    setting_option,
    spec_flags,
    taking,
)
from bagrisk.cli.program import Program, SpecCommand

app = typer.Typer(
    cls=Program,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
ABOUT_VALUES = (
    "A flag overrides the spec's key of the same name. Its VALUE is YAML, and several with commas "
    "are a sweep, as in --gamma 0.5,2."
)


def _example(arguments: str) -> str:
    return f"\b\nExample:\n  bagrisk {arguments}"


def _spec_command(name: str, meaning: str, example: str, *own: str) -> None:
    """Register a command that runs a spec, by calling the function `name` of `commands/run.py`.

    `meaning` and `example` go in its help. `own` names the options that it takes beyond those that
    all such commands share.
    """
    names, keys = ["spec", *own, "out", "jobs", "dry_run", "plugin"], spec_flags()

    @reported()
    @taking({**{key: COMMAND_OPTIONS[key] for key in names}, **keys})
    def command(**given: Any) -> None:
        from bagrisk.commands import run

        spec, plugin = given.pop("spec"), given.pop("plugin")
        flags = {key: given.pop(key) for key in keys}
        flags |= {key: [str(value)] for key, value in flags.items() if isinstance(value, bool)}
        options = run.RunOptions(Terminal(), plugins=plugin or (), **given)
        if not run.run_command(getattr(run, name), spec, flags, options):
            raise typer.Exit(DISAGREEMENT)

    meaning += f"\n\n{ABOUT_VALUES}"
    app.command(name, cls=SpecCommand, help=meaning, epilog=_example(f"{name} {example}"))(command)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"bagrisk {__version__}")
        raise typer.Exit


@app.callback(epilog=_example("simulate --theta 0.6"))
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """The risk of sketched and bagged estimators, in theory and in simulation."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Figures go straight to files. A notebook's shell names a backend that may not be installed.
    os.environ.pop("MPLBACKEND", None)
    # Imports and tables make many objects and few cycles. Sweeping them costs a second in all.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


_spec_command(
    "theory",
    "Compute the limiting risk and the other metrics.",
    "--gamma 2 --theta 0.6 --bags 1,50,inf",
)
_spec_command(
    "simulate", "Measure the risk by Monte Carlo.", "--theta 0.6", "replicates", "scheduler"
)
_spec_command(
    "compare",
    "Say whether theory and simulation agree.\n\nThe exit status is 1 if any case disagrees, or if "
    "a larger share of the verdicts than --max-inconclusive is inconclusive.",
    "--sampling multinomial --judge bias,variance",
    "scheduler",
)
_spec_command(
    "plot",
    "Draw the finished figure, and write its numbers.",
    "fig2 --reps 20 --format pdf",
    "file_format",
    "scheduler",
)


@app.command(epilog=_example("reproduce fig1 fig5 --quick"))
@reported()
def reproduce(
    names: Annotated[list[str] | None, typer.Argument(help="Experiments. [default: all]")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Run at reduced sizes.")] = False,
    max_inconclusive: Annotated[Flags, setting_option("max_inconclusive")] = None,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
) -> None:
    """Plot and compare the bundled experiments."""
    from bagrisk.commands.reproduce import run_reproduce
    from bagrisk.commands.run import RunOptions

    options = RunOptions(Terminal(), out, jobs, scheduler, dry_run, quick=quick)
    if not run_reproduce(names or [], {"max_inconclusive": max_inconclusive}, options):
        raise typer.Exit(DISAGREEMENT)


@app.command("list", epilog=_example("list"))
@reported()
def list_experiments() -> None:
    """List the bundled experiments."""
    from bagrisk.spec.experiments import summaries

    for name, summary in summaries().items():
        show(textwrap.fill(f"{name:20}{summary}", 80, subsequent_indent=" " * 20))


@app.command(epilog=_example("init mine.yaml --from fig4"))
@reported()
def init(
    file: Annotated[Path, typer.Argument(help="The spec to write. It is never overwritten.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Start from a bundled experiment.")
    ] = None,
) -> None:
    """Write a commented spec to edit."""
    from bagrisk.commands.starter import write_starter

    for path in write_starter(file, source):
        show(f"Wrote {path}")


for _command, _arguments in {
    table_commands.forecast: "forecast patients.csv --target score",
    table_commands.fit: "fit spectra.csv --target octane",
    table_commands.predict: "predict outputs/spectra/model.json new.csv",
}.items():
    app.command(cls=GroupedCommand, epilog=_example(_arguments))(_command)
