"""The forecast with which other commands on a table end."""

from bagrisk.forecasting.method import forecast_dataset
from bagrisk.reports.forecast_text import closing_text
from bagrisk.tables.training_data import TrainingData


def forecast_sentences(data: TrainingData, has_skill: bool | None = None) -> str:
    """Return the forecast for a table in a sentence or two, or the reason why there is none.

    A command that has made its own test of skill passes the result as `has_skill`.
    """
    outcome = forecast_dataset(data.rows)
    return closing_text(outcome, len(data.rows.response), data.rows.has_classes, has_skill)
