"""The arguments that commands share, and a flag for every setting."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from bagrisk.study.settings import KEYS
from bagrisk.study.values import yaml_line

SpecName = Annotated[
    str | None, typer.Argument(help="A YAML file, or a bundled experiment.", show_default=False)
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers. [default: all cores]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the cases, time and memory; write nothing.")
]
Flags = list[str] | None


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one option for each key of a spec, in place of the command's `**flags`."""
    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for name, setting in KEYS.items():
        default = (
            "" if setting.default is None else f" [default: {yaml_line(setting.default, '.3g')}]"
        )
        option = typer.Option(
            f"--{name.replace('_', '-')}", metavar="YAML", help=setting.meaning + default
        )
        annotation: Any = Annotated[Flags, option]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
