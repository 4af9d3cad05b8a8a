"""Writing the gallery: a Markdown page with each bundled experiment's figure and verdicts."""

import re
from collections.abc import Mapping
from typing import Any

from bagrisk.reports.verdicts import counts_in_words

INTRODUCTION = """\
# Gallery

`bagrisk reproduce` writes this page and its folders. Lines are the theory, and
markers are simulations. The numbered figures and tables are those of Mingqi Wu and
Qiang Sun, *Ensemble linear interpolators: The role of ensembling*.
"""
# The tables that the page links to. The repository's own gallery keeps no others.
LINKED_TABLES = ("comparison.csv", "simulation.csv", "theory.csv", "timing.csv")


def gallery_page(records: Mapping[str, Mapping[str, Any]]) -> bytes:
    """Return the gallery's page in Markdown, with each experiment's figure, verdicts and tables.

    `records` maps each experiment's name to the contents of its `run.json`.
    """
    sections = [INTRODUCTION]
    for name, record in records.items():
        spec, counts = record["spec"], record.get("verdicts")
        flag = " --quick" if record.get("quick") else ""
        tables = (file for file in record["files"] if file in LINKED_TABLES)
        verdicts = "Nothing here is judged."
        if counts:
            verdicts = f"[Verdicts]({name}/comparison.png): {counts_in_words(counts)}."
        sections.append(
            f"## {name}{': ' + _escaped(spec['title']) if spec['title'] else ''}\n\n"
            f"![{name}]({name}/figure.png)\n\n"
            f"{_escaped(spec['description'] or '')}\n\n"
            f"{verdicts} Tables: {', '.join(f'[{file}]({name}/{file})' for file in tables)}.\n\n"
            f"    bagrisk reproduce {name}{flag}\n"
        )
    return "\n".join(sections).encode()


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$#&~])", r"\\\1", " ".join(text.split()))
