"""The arguments that commands share, and a flag for every setting."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bagrisk import experiments
from bagrisk.spec.settings import FLAGS
from bagrisk.spec.tables import TABLE_OPTIONS, TABLE_SWITCHES
from bagrisk.spec.values import yaml_line

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers. [default: all cores]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the cases, time and memory; write nothing.")
]
Flags = list[str] | None
_SPEC = typer.Argument(help="A YAML file, or a bundled experiment.", show_default=False)
_PLUGIN = typer.Option(metavar="FILE", help="Run this Python file, and let settings name its code.")
_REPLICATES = typer.Option("--replicates", help="Also write every replicate's values.")
_FORMAT = typer.Option("--format", case_sensitive=False, help="File type.")
# What the commands that run a spec can take besides its keys, each with its default.
COMMAND_OPTIONS: dict[str, tuple[Any, Any]] = {
    "spec": (Annotated[str | None, _SPEC], None),
    "out": (Out, None),
    "jobs": (Jobs, None),
    "scheduler": (Scheduler, None),
    "dry_run": (DryRun, False),
    "plugin": (Annotated[list[Path] | None, _PLUGIN], None),
    "replicates": (Annotated[bool, _REPLICATES], False),
    "file_format": (Annotated[Literal["png", "pdf", "svg"], _FORMAT], "png"),
}


def setting_option(name: str, without_spec: str | None = None) -> Any:
    """The flag for a key of a spec. `without_spec` is its value in a run that is given no spec."""
    setting, defaults = FLAGS[name], []
    if setting.default is not None:
        defaults.append(f"default: {yaml_line(setting.default, '.3g')}")
    if without_spec:
        defaults.append(f"with no spec: {without_spec}")
    meaning = f"{setting.meaning} [{'; '.join(defaults)}]" if defaults else setting.meaning
    return typer.Option(f"--{name.replace('_', '-')}", metavar="YAML", help=meaning)


def declare_options(command: Callable[..., None], names: list[str]) -> None:
    """Show Typer those of the `COMMAND_OPTIONS`, and one for each key of a spec or a table."""
    options = {name: COMMAND_OPTIONS[name] for name in names}
    for name in FLAGS:
        option = setting_option(name, _default_experiment().get(name))
        options[name] = Annotated[Flags, option], None
    for name, (_, meaning) in TABLE_OPTIONS.items():
        flag = f"--{name.replace('_', '-')}"
        if name in TABLE_SWITCHES:
            option = typer.Option(f"{flag}/--no-{flag[2:]}", help=meaning, show_default=False)
            options[name] = Annotated[bool | None, option], None
        elif name not in options:
            options[name] = Annotated[Flags, typer.Option(flag, metavar="TEXT", help=meaning)], None
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in options.items()
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {name: kind for name, (kind, _) in options.items()}


@cache
def _default_experiment() -> dict[str, str]:
    """The default spec's `key: value` lines as text. The YAML reader would slow `--help`."""
    text = Path(experiments.__file__).with_name("default.yaml").read_text(encoding="utf-8")
    return dict(re.findall(r"^(\w+): \[?(.*?)\]?$", text, re.MULTILINE))
