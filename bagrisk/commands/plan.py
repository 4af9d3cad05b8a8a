"""Planning the tables and figures of each command, for the command line and for Python alike.

A command adds its results to a `Plan`, with the simulations that they need. Faults in the input are
found at that point, before anything is run.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bagrisk.core.threads import no_cycle_collection
from bagrisk.execution.runner import Forecast, Runner
from bagrisk.figures.content.build import make_chart
from bagrisk.figures.content.layout import Layout, cases_given_x, cases_to_measure, plan_layouts
from bagrisk.reports.reasons import reason_notes, with_worded_reasons
from bagrisk.spec.panels import LearningPanel
from bagrisk.spec.settings import RESOLVED
from bagrisk.spec.values import BEST
from bagrisk.study import measuring, result_tables
from bagrisk.study.case import Case
from bagrisk.study.comparing import Comparison, Pair
from bagrisk.study.measuring import Measurements
from bagrisk.study.refinement import Refinement
from bagrisk.study.result_tables import varying
from bagrisk.study.sharp_means import SharpMeans
from bagrisk.study.study import Study

Make = Callable[[Measurements], Any]  # gives a table, a figure, or None if there is nothing to show


class Plan:
    """The results that a command will make, by file name, and the simulations that they need.

    `tell` receives notes for the user. `fineness` multiplies the number of points on each curve.
    """

    def __init__(
        self, study: Study, runner: Runner, tell: Callable[[str], None], fineness: float = 1.0
    ) -> None:
        self.study, self.runner, self.tell, self.fineness = study, runner, tell, fineness
        self.makers: dict[str, Make] = {}
        self.cases: dict[Case, None] = {}  # to simulate or to time, in order
        self.given_x: set[Case] = set()
        self.refinements: dict[Pair, Refinement] = {}
        self.measured: Measurements = {}
        self.results: dict[str, Any] = {}

    @cached_property
    def layouts(self) -> list[Layout]:
        layouts = plan_layouts(self.study, self.tell)
        return [replace(layout, fineness=self.fineness) for layout in layouts]

    @cached_property
    def naming(self) -> list[str]:
        """The names of the columns that identify a case in a table of results.

        They are mainly the settings that vary among the cases, and any labels.
        """
        cases = self.study.cases
        names = varying(cases) or ["gamma", "theta", "bags"]
        names += [used for used, k in RESOLVED.items() if any(c.settings[k] == BEST for c in cases)]
        has_labels = len({case.spec.label for case in cases}) > 1
        return ["label", *names] if has_labels else names

    @property
    def is_for_newcomer(self) -> bool:
        """Whether the figure has a panel of learning curves on a table of real data.

        Its reader is taken to be a newcomer, and is spared the notes about the theory.
        """
        return any(isinstance(panel, LearningPanel) for panel in self.study.spec.panels)

    def notes(self) -> list[str]:
        return [] if self.is_for_newcomer else self.study.notes()

    def add(
        self, name: str, make: Make, cases: Sequence[Case] = (), given_x: Collection[Case] = ()
    ) -> None:
        """Register a table or figure that the command will make, under the file name `name`.

        The function `make` builds it once the `cases` have been simulated, and may use the results
        that were added before. For the cases in `given_x`, each replicate is also measured
        conditional on its training matrix X, for a figure's medians and quantile bands.
        """
        measuring.check_size(cases, self.runner, given_x)
        self.makers[name] = make
        self.cases |= dict.fromkeys(cases)
        self.given_x |= set(given_x)

    def forecast(self) -> Forecast:
        guesses = [refinement.guess() for refinement in self.refinements.values()]
        further = [*guesses, measuring.request_given_x(self.given_x)]
        return measuring.forecast(list(self.cases), self.runner, further)

    def run(self) -> dict[str, Any]:
        self.measured = measuring.measure(list(self.cases), self.runner, self.given_x)
        for name, make in self.makers.items():
            if (result := make(self.measured)) is not None:
                self.results[name] = result
        return self.results


@no_cycle_collection()
def theory(plan: Plan) -> None:
    plan.study.require_theory()
    known_theory(plan)


@no_cycle_collection()
def known_theory(plan: Plan) -> None:
    """Add `theory.csv` to the plan, for those of its cases that have a theory."""
    if cases := [case for case in plan.study.cases if case.has_limits]:
        table = with_worded_reasons(result_tables.theory_table(cases))
        plan.add("theory.csv", lambda measured: table)


def simulate(plan: Plan, *, with_timed: bool = False) -> None:
    """Add `simulation.csv`, the table of each case's simulated means, to the plan.

    If the spec sets `within`, the limits are also estimated to that relative error. With
    `with_timed`, the cases whose fits are timed go in this table, and not in `timing.csv`.
    """
    if not plan.study.measured:
        raise plan.study.nothing_to("simulate")
    for case in plan.study.cases:
        _ = case.formula_metrics  # a fault in it is found now, and not after the simulation
    sharp = SharpMeans(plan.study, plan.runner)
    plan.refinements = sharp.refinements
    means(plan, sharp.added_to, with_timed=with_timed)


def means(
    plan: Plan,
    sharpened: Callable[[pd.DataFrame, list[Case]], pd.DataFrame] = lambda table, cases: table,
    *,
    with_timed: bool = False,
) -> None:
    """Add the tables `simulation.csv` and `timing.csv` to the results that a command will make.

    The first has each case's simulated means. The second has the cases whose fits are timed, if
    any; `with_timed` puts those in the first table instead. `sharpened` is a function of the first
    table and its cases, which returns that table with any more precise estimates added.
    """
    cases = plan.study.measured if with_timed else plan.study.simulated

    def make(measured: Measurements) -> pd.DataFrame:
        table = sharpened(result_tables.simulation_table(cases, measured), cases)
        table = with_worded_reasons(table)
        failed = [case.simulation.why_no_values is not None for case in cases]
        for note in reason_notes(table[failed] if plan.is_for_newcomer else table):
            plan.tell(note)
        return table

    if cases:
        plan.add("simulation.csv", make, cases)
    if (timed := plan.study.timed) and not with_timed:
        plan.add("timing.csv", partial(result_tables.timing_table, timed), timed)


def replicates(plan: Plan) -> None:
    if not (cases := plan.study.measured):
        raise plan.study.nothing_to("simulate")
    make = partial(result_tables.replicates_table, cases)
    plan.add("replicates.csv", make, cases, plan.study.simulated)


def compare(plan: Plan) -> None:
    comparison = Comparison(plan.study, plan.runner)
    if not comparison.pairs:
        raise plan.study.nothing_to("compare")
    plan.refinements = comparison.refinements
    plan.add(
        "comparison.csv",
        lambda measured: with_worded_reasons(comparison.table(measured)),
        comparison.first_looks,
    )


def plot(plan: Plan, name: str, *, simulated: bool = True, numbers: str | None = None) -> None:
    """Add the study's figure, as the file `name`, to the results that a command will make.

    If `simulated` is False, no simulation is requested for the figure. If given, `numbers` names a
    further file for a table of the values that are drawn.
    """
    from bagrisk.figures.drawing.figure import draw_chart  # tables alone need no Matplotlib
    from bagrisk.figures.drawing.style import style_of

    study, layouts, style = plan.study, plan.layouts, style_of(plan.study.spec.figure)
    charts = []

    def make(measured: Measurements) -> Any:
        charts.append(make_chart(study, layouts, measured))
        return draw_chart(charts[0], style, plan.tell)

    needs = (cases_to_measure(study, layouts), cases_given_x(layouts)) if simulated else ((), ())
    plan.add(name, make, *needs)
    if numbers:
        plan.add(numbers, lambda measured: charts[0].table())
