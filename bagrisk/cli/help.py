"""A command's `--help`, with its flags under headings and the commonest first."""

from typing import Any

from typer.core import TyperCommand

HEADINGS = {
    "Common flags": "target n gamma theta bags ridge sampling reps level out format dry-run help",
    "The model of the rows": "d r snr sigma covariance signal entries noise response link",
    "The estimator": "column-share column-sampling loss lasso minimize kernel no-intercept",
    "Random features and profiles": (
        "width m activation features feature-draw profile weight-profile"
    ),
    "The test rows": "test-covariance test-signal test-profile test-n delta",
    "A table of real rows": (
        "data target test-data rows test-rows standardize intercept groups time equivalent"
    ),
    "Reading a table": (
        "features drop categories keep missing na positive sheet transpose decimal row-names"
    ),
    "Metrics and verdicts": "metrics judge within at budget max-inconclusive timed",
    "Code of your own": "plugin formula member params",
}
OTHERS = "The run"


class GroupedCommand(TyperCommand):
    """A command whose help lists each flag under one of the `HEADINGS`, or else under `OTHERS`."""

    def headings(self) -> dict[str, str]:
        """Return the heading for each flag that `HEADINGS` lists more than once."""
        return {"target": "Common flags", "features": "Reading a table"}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments, and then the flags heading by heading."""
        records = {
            max(parameter.opts, key=len).removeprefix("--"): (parameter.param_type_name, record)
            for parameter in self.get_params(ctx)
            if (record := parameter.get_help_record(ctx))
        }
        arguments = [name for name, (kind, _) in records.items() if kind == "argument"]
        sections = {"Arguments": arguments} | {
            heading: [
                name for name in names.split() if self.headings().get(name, heading) == heading
            ]
            for heading, names in HEADINGS.items()
        }
        for heading, names in (sections | {OTHERS: list(records)}).items():
            if rows := [records.pop(name)[1] for name in names if name in records]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
