"""What the machine is said to have."""

import os
import sys
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController

from bagrisk.core import threads
from bagrisk.execution import machine
from bagrisk.execution.workers import run_locally


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/job/step", "job/memory.max"),
        ("5:cpu:/\n4:memory:/job/step\n0::/", "memory/job/memory.limit_in_bytes"),
        ("4:cpu,memory:/outside/the/container", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_control_group_limits_the_memory(tmp_path, monkeypatch, membership, file):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "cgroup")
    machine.MEMBERSHIP.write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("200000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert machine.memory_bytes() == 2e8


@pytest.mark.skipif(sys.platform == "win32", reason="it has no ulimit")
def test_ulimit_limits_the_memory(monkeypatch):
    import resource

    limits = {resource.RLIMIT_AS: 200_000_000}
    monkeypatch.setattr(resource, "getrlimit", lambda k: (limits.get(k, resource.RLIM_INFINITY), 0))
    assert machine.memory_bytes() == 2e8


def test_one_thread_is_claimed_only_where_it_can_be_had(monkeypatch):
    without_blas = ThreadpoolController().select(internal_api="none")
    monkeypatch.setattr(threads, "_controller", lambda: without_blas)
    assert machine.description().endswith("threads not limited")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cost", "is_known", "runs_here"),
    [(5e10, True, True), (5e10, False, False), (7e10, True, False)],
)
def test_a_lone_worker_is_started_only_for_tasks_that_may_be_long(cost, is_known, runs_here):
    tasks = [SimpleNamespace(operations=cost, run=os.getpid)] * 3
    processes = {found for _, found in run_locally(tasks, 1, is_cost_known=is_known)}
    assert (processes == {os.getpid()}) == runs_here
