"""The flags that a message offers can be pasted into the user's own shell."""

from types import SimpleNamespace

import pandas as pd
import pytest

from bagrisk.core import quoting


def on(platform, monkeypatch):
    monkeypatch.setattr(quoting, "sys", SimpleNamespace(platform=platform))


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        ("größe_2", "größe_2"),
        ("row no", '"row no"'),
        ("R&D", '"R&D"'),
        ("mass(kg)", '"mass(kg)"'),
        ("it's", '"it\'s"'),
        ('5" disk', '"5"" disk"'),
        ("a b\\", '"a b\\\\"'),
        ("", '""'),
    ],
)
def test_windows_gets_double_quotes(monkeypatch, word, typed):
    on("win32", monkeypatch)
    assert quoting.shell_quoted(word) == typed


@pytest.mark.parametrize(("platform", "typed"), [("linux", "'row no'"), ("win32", '"row no"')])
@pytest.mark.parametrize(
    ("cells", "flag"),
    [
        (range(1, 9), "--drop"),
        ([0.5, 3, 1, 4, 1, 5, 9, 2], "--drop"),
        ([1.5, 2, 3, 2, 1, 2, 3, -999], "--keep"),
        (["a", "b", "NA", "a", "b", "a", "b", "a"], "--keep"),
    ],
)
def test_each_offer_is_quoted_for_the_system(cli, monkeypatch, platform, typed, cells, flag):
    on(platform, monkeypatch)
    pd.DataFrame({"row no": cells, "y": [0.5, 3, 1, 4, 1, 5, 9, 2]}).to_csv("t.csv", index=False)
    assert f"{flag} {typed}" in " ".join(cli("fit t.csv --target y", status=2).stderr.split())
