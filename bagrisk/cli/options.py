"""The arguments that commands share, and a flag for every setting."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from bagrisk import experiments
from bagrisk.spec.settings import FLAGS
from bagrisk.spec.values import yaml_line

SpecName = Annotated[
    str | None, typer.Argument(help="A YAML file, or a bundled experiment.", show_default=False)
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Workers. [default: all cores]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the cases, time and memory; write nothing.")
]
Plugin = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Run this Python file, and let settings name its code."),
]
Flags = list[str] | None


def setting_option(name: str, without_spec: str | None = None) -> Any:
    """The flag for a key of a spec. `without_spec` is its value in a run that is given no spec."""
    setting, defaults = FLAGS[name], []
    if setting.default is not None:
        defaults.append(f"default: {yaml_line(setting.default, '.3g')}")
    if without_spec:
        defaults.append(f"with no spec: {without_spec}")
    meaning = f"{setting.meaning} [{'; '.join(defaults)}]" if defaults else setting.meaning
    return typer.Option(f"--{name.replace('_', '-')}", metavar="YAML", help=meaning)


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer one option for each key of a spec, in place of the command's `**flags`."""
    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for name in FLAGS:
        annotation: Any = Annotated[Flags, setting_option(name, _default_experiment().get(name))]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


@cache
def _default_experiment() -> dict[str, str]:
    """Its `key: value` lines as text. Importing the YAML reader would slow `--help`."""
    text = Path(experiments.__file__).with_name("default.yaml").read_text(encoding="utf-8")
    return dict(re.findall(r"^(\w+): \[?(.*?)\]?$", text, re.MULTILINE))
