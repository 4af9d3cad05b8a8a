"""A seeded slice of the audit, and signs that its checks can fail."""

import signal
from collections import Counter

import pytest

from tests.audit import specs
from tests.audit.checks import Audit

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs CPU timers")


@pytest.mark.slow
@pytest.mark.parametrize("part", range(6))
def test_a_slice_has_no_finding(part):
    from tests.audit.run import audit_many  # it needs Unix

    counts = Counter()
    assert list(audit_many(0, 25, counts, first=1000 * part)) == []
    assert counts["with a theory"] >= 8 and counts["simulated"] >= 15


@pytest.mark.slow
def test_every_setting_is_drawn():
    drawn = {name for number in range(500) for name in specs.draw((0, number)).unusual}
    assert drawn == specs.DRAWN.keys()


def audit_of(spec):
    audit = Audit((0, 0))
    audit.spec = {"n": 100, "d": 50, "sampling": "none", "bags": 1} | spec
    return audit


@pytest.mark.slow
def test_a_wrong_theory_is_found(miscalculate):
    assert not list(audit_of({"ridge": 0.1}).check_simulation_against_theory())
    miscalculate(2)
    assert "risk" in next(audit_of({"ridge": 0.1}).check_simulation_against_theory())


def test_twins_that_differ_are_found(monkeypatch):
    monkeypatch.setattr("tests.audit.checks.TWINS", [lambda spec: spec | {"ridge": 0.11}])
    assert list(audit_of({"ridge": 0.1}).check_twins())


def test_a_best_that_is_not_is_found(monkeypatch):
    assert not list(audit_of({"ridge": "best"}).check_best_against_grid())
    monkeypatch.setattr(
        "bagrisk.study.case.tuned", lambda given, *_, **__: given.with_setting("ridge", 9)
    )
    assert list(audit_of({"ridge": "best"}).check_best_against_grid())
