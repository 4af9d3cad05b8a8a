"""The text that `plot` prints about a user's table.

It says what was read, how the learning curves compare, and how far more rows would lower the error.
"""

import textwrap
from collections.abc import Iterator

from bagrisk.commands.plan import Plan
from bagrisk.figures.content.chart import name_of
from bagrisk.forecasting.outcomes import NoForecast
from bagrisk.populations.table import Table
from bagrisk.reports.fit_text import WIDTH, known_classes_text, reading_text
from bagrisk.reports.forecast_text import closing_text
from bagrisk.reports.learning_text import findings_text
from bagrisk.spec.panels import LearningPanel
from bagrisk.study.case import Case
from bagrisk.study.findings import findings, forecast_of, table_of


def learning_lines(plan: Plan) -> Iterator[str]:
    """Yield the lines of text that describe a user's table and compare its learning curves.

    Only the figure's first panel of learning curves is described. Nothing is yielded if there is no
    such panel, or if the cases do not all use one table.
    """
    layouts = [layout for layout in plan.layouts if isinstance(layout.spec, LearningPanel)]
    if not layouts or (case := _case_of_one_table(plan)) is None:
        return
    layout = layouts[0]
    series = [(name_of(group.naming + group.style), group.cases) for group in layout.groups()]
    if (found := findings(series, layout.spec.metrics[0], plan.measured)) is None:
        return
    source = case.inputs.raw_table(case.settings["data"], case.settings["test_data"]).source
    if source is not None:
        yield from reading_text(str(case.settings["data"]["file"]), source)
        yield ""
    yield from findings_text(found)
    if source is not None and source.known_classes:
        yield textwrap.fill(known_classes_text(source.known_classes), WIDTH)
    yield ""


def forecast_lines(plan: Plan) -> list[str]:
    """Return lines of text on how far more rows would lower the error, or why that is not known.

    The list is empty unless all the plan's cases draw their rows from the same table.
    """
    if (case := _case_of_one_table(plan)) is None:
        return []
    table = table_of(case)
    fitted = [each for each in plan.study.cases if each.settings["ridge"] != float("inf")]
    has_linear_fit = any(each.settings["kernel"] == "linear" for each in fitted)
    outcome = forecast_of(table) if has_linear_fit else NoForecast.KERNEL
    return ["", closing_text(outcome, table.rows, table.has_labels)]


def _case_of_one_table(plan: Plan) -> Case | None:
    """Return the first case, if all the cases draw their rows from the same table."""
    cases = plan.study.cases
    if not all(isinstance(case.population, Table) for case in cases):
        return None
    return cases[0] if len(set(map(table_of, cases))) == 1 else None
