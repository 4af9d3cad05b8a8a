"""Subclasses of Typer's group and command that change how the arguments are parsed.

They keep wildcards as typed, suggest a flag for its synonym, and let `--standardize` take a value.
"""

from typing import Any

from typer.core import TyperGroup

from bagrisk.cli.help import GroupedCommand
from bagrisk.spec.synonyms import our_name
from bagrisk.spec.tables import WHOLE_TABLE


class Program(TyperGroup):
    """The group of all the commands."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        """Run the program, without expanding wildcards in its arguments.

        On Windows, Typer would turn a pattern of columns, such as nm*, into the names of files.
        """
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)

    def invoke(self, ctx: Any) -> Any:
        """Run a command. If an unknown flag is a synonym of a real one, suggest the real one."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer does not export the class of this error, NoSuchOption.
            if hasattr(error, "option_name") and hasattr(error, "possibilities"):
                _suggest_synonym(error)
            raise


class SpecCommand(GroupedCommand):
    """A command that runs a spec. Its `--standardize` is a switch, but may also take a value."""

    def headings(self) -> dict[str, str]:
        return {"target": "A table of real rows", "features": "Random features and profiles"}

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, after rewriting a bare `--standardize` as `--standardize=true`.

        `--no-standardize` becomes `--standardize=false`. Typer has no flag whose value is optional.
        """
        spelt_out = []
        for argument, following in zip(args, [*args[1:], ""], strict=False):
            if argument == "--no-standardize":
                argument = "--standardize=false"
            elif argument == "--standardize" and following not in ("true", "false", WHOLE_TABLE):
                argument = "--standardize=true"
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


def _suggest_synonym(error: Any) -> None:
    """Make the `error` for an unknown flag suggest the real flag that it is a synonym of, if any.

    That replaces Typer's own suggestions, which go by spelling.
    """
    flags = {
        flag.removeprefix("--").replace("-", "_"): flag
        for parameter in error.ctx.command.params
        for flag in parameter.opts
        if flag.startswith("--")
    }
    if name := our_name(error.option_name.lstrip("-"), flags):
        error.possibilities = [flags[name]]
