"""The arguments that commands share, and a flag for every setting and option of a table."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bagrisk import experiments
from bagrisk.spec.kinds import OneOf, Several, Switch
from bagrisk.spec.settings import FLAGS
from bagrisk.spec.tables import TABLE_OPTIONS
from bagrisk.spec.values import yaml_line

Parameters = Mapping[str, tuple[Any, Any]]  # by name: an annotation for Typer, and a default
Command = Callable[..., None]
Flags = list[str] | None
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers. [default: all cores]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the cases, time and memory; write nothing.")
]
_SPEC = typer.Argument(help="A YAML file, or a bundled experiment.", show_default=False)
_PLUGIN = typer.Option(metavar="FILE", help="Run this Python file, and let settings name its code.")
_REPLICATES = typer.Option("--replicates", help="Also write every replicate's values.")
_FORMAT = typer.Option("--format", case_sensitive=False, help="File type.")
# What the commands that run a spec can take besides its keys.
COMMAND_OPTIONS: Parameters = {
    "spec": (Annotated[str | None, _SPEC], None),
    "out": (Out, None),
    "jobs": (Jobs, None),
    "scheduler": (Scheduler, None),
    "dry_run": (DryRun, False),
    "plugin": (Annotated[list[Path] | None, _PLUGIN], None),
    "replicates": (Annotated[bool, _REPLICATES], False),
    "file_format": (Annotated[Literal["png", "pdf", "svg"], _FORMAT], "png"),
}


def taking(parameters: Parameters) -> Callable[[Command], Command]:
    """Return a decorator that shows Typer further `parameters`, after a command's own.

    The command receives their values in its last parameter, which must be `**keywords`.
    """

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value, annotation=kind)
            for name, (kind, value) in parameters.items()
        ]
        command.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in own + added}
        return command

    return decorate


def spec_flags() -> Parameters:
    """Return Typer parameters, by name, for each key of a spec and each option for reading a table.

    A flag that is repeated on the command line gives a sweep.
    """
    flags = {
        name: (Annotated[Flags, setting_option(name, _default_experiment().get(name))], None)
        for name in FLAGS
    }
    others = [name for name in TABLE_OPTIONS if name not in FLAGS]
    return {**flags, **table_flags(others, sweeps=True)}


def setting_option(name: str, without_spec: str | None = None) -> Any:
    """Return the Typer option for the spec's key `name`, with its meaning and default as help.

    `without_spec` is the key's value in a run with no spec, which the help also shows.
    """
    setting, defaults = FLAGS[name], []
    if setting.default is not None:
        defaults.append(f"default: {yaml_line(setting.default, '.3g')}")
    if without_spec:
        defaults.append(f"with no spec: {without_spec}")
    meaning = f"{setting.meaning} [{'; '.join(defaults)}]" if defaults else setting.meaning
    return typer.Option(f"--{name.replace('_', '-')}", metavar="VALUE", help=meaning)


def table_flags(names: Iterable[str], *, sweeps: bool = False) -> Parameters:
    """Return Typer parameters for the options in `names` that say how to read a user's table.

    An option that the user does not give has the value None. With `sweeps`, all but the on/off
    switches take a list of texts, which the spec's reader will check.
    """
    flags = {}
    for name in names:
        (kind, meaning), flag = TABLE_OPTIONS[name], f"--{name.replace('_', '-')}"
        value: Any
        match kind:
            case Switch():
                value, metavar, flag = bool, None, f"{flag}/--no-{flag[2:]}"
            case Several():
                value, metavar = list[str], "NAMES"
            case _ if sweeps:
                value, metavar = list[str], "TEXT"
            case OneOf():
                value, metavar = Literal[tuple(kind.names())], None
            case _:
                value, metavar = str, "NAME"
        option = typer.Option(flag, metavar=metavar, help=meaning, show_default=False)
        flags[name] = Annotated[value | None, option], None
    return flags


@cache
def _default_experiment() -> dict[str, str]:
    """Return the default spec's `key: value` lines as text. A YAML reader would slow `--help`."""
    text = Path(experiments.__file__).with_name("default.yaml").read_text(encoding="utf-8")
    return dict(re.findall(r"^(\w+): \[?(.*?)\]?$", text, re.MULTILINE))
