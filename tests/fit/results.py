"""What a fit has written to the folder `out`."""

import json
from pathlib import Path

import pandas as pd

INPUTS = Path(__file__).with_name("inputs")


def summary():
    return pd.read_csv("out/summary.csv").iloc[0]


def slopes():
    return json.loads(Path("out/model.json").read_text())["coefficients"]


def predictions(cli, table, flags=""):
    """With the table's own target beside them, as `y`."""
    cli(f"predict out/model.json '{table}' --out out {flags}")
    return pd.read_csv("out/predictions.csv").assign(y=pd.read_csv(table)["y"])


def squared_error(rows):
    return ((rows["prediction"] - rows["y"]) ** 2).mean()
