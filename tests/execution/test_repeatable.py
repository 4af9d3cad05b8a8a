"""The same bits, however a case is run; and never a stale one."""

import os
import sqlite3
import struct
import threading
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bagrisk
from bagrisk.execution import cache, machine, workers

pytestmark = pytest.mark.usefixtures("blank_figures")

SMALL = "simulate --n 30 --bags 2"


@pytest.fixture
def in_workers(monkeypatch):
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    monkeypatch.setattr("bagrisk.execution.tasks.TASK_OPERATIONS", 1)


@pytest.mark.slow
def test_a_case_alone_has_the_bits_it_has_in_a_sweep(in_workers):
    case = {"gamma": 1.5, "bags": 5, "sampling": "bernoulli", "ridge": 0, "r": 2}
    others = {"gamma": 0.3, "bags": "inf", "sampling": "multinomial", "ridge": 1, "r": 1}
    sweep = {name: [others[name], value] for name, value in case.items()}
    alone = bagrisk.simulate(n=150, reps=3, jobs=1, **case)
    for jobs in (1, 2):
        last = bagrisk.simulate(n=150, reps=3, jobs=jobs, **sweep).tail(1).reset_index(drop=True)
        pd.testing.assert_frame_equal(last, alone, check_exact=True, check_dtype=False)


@pytest.mark.parametrize("entries", ["gaussian", "rademacher", "student"])
def test_sharing_columns_along_gamma_changes_no_bit(entries):
    settings = {"n": 21, "bags": 3, "reps": 2, "entries": entries}
    gammas = [7.3, 0.05, 0.7, 1, 1.4, 2, 2.1]
    alone = pd.concat([bagrisk.simulate(gamma=gamma, **settings) for gamma in gammas])
    sweep = bagrisk.simulate(gamma=gammas, **settings)
    assert sweep.to_csv(index=False) == alone.to_csv(index=False)


@pytest.mark.slow
def test_workers_share_no_random_stream(in_workers, monkeypatch):
    def risks(jobs):
        return bagrisk.simulate(n=20, gamma=2, bags=1, reps=range(1, 9), jobs=jobs)["risk"].tolist()

    on_two = risks(2)
    assert len(set(on_two)) == 8
    assert on_two == risks(1)
    monkeypatch.undo()
    assert on_two == risks(1)  # in this process


@pytest.mark.slow
def test_each_worker_has_one_thread_and_the_caller_keeps_its_own(in_workers):
    class Probe:
        operations = 1

        def run(self):
            import scipy.linalg  # noqa: F401

            return os.getpid(), {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before = threadpool_info()
        for _, (process, threads) in workers.run_locally([Probe(), Probe()], 2):
            assert (process != os.getpid(), threads) == (True, {1})
        bagrisk.simulate(n=20, gamma=2, reps=2)
        assert threadpool_info() == before


def test_only_what_is_new_is_computed(cli):
    assert "Reused" not in cli(f"{SMALL} --gamma 2 --reps 3").stderr
    assert "Reused 3 of 5 " in cli(f"{SMALL} --gamma 2 --reps 5").stderr
    assert "of which 5 are cached" in cli(f"{SMALL} --gamma 2,3 --reps 5 --dry-run").stdout
    assert "Reused 5 of 10 " in cli(f"{SMALL} --gamma 2,3 --reps 5").stderr
    cli(f"{SMALL} --gamma 2,3 --reps 5 --out fresh")
    resumed, fresh = (Path(f, "simulation.csv").read_bytes() for f in ("outputs/default", "fresh"))
    assert resumed == fresh


def test_a_changed_setting_file_or_version_is_never_stale(cli, monkeypatch):
    command = f"{SMALL} --reps 2 --covariance '{{file: t.csv}}'"
    Path("t.csv").write_text("1\n2\n")
    cli(command)
    assert "Reused" in cli(command).stderr
    assert "Reused" not in cli(f"{command} --sigma 1.0000000001").stderr
    Path("t.csv").write_text("1\n3\n")
    assert "Reused" not in cli(command).stderr
    monkeypatch.setattr(cache, "simulator_version", lambda: "another")
    assert "Reused" not in cli(command).stderr


@pytest.mark.parametrize("damage", ["garbage", "truncated", "one bit"])
def test_a_damaged_cache_is_rebuilt(cli, damage):
    command, table = f"{SMALL} --gamma 2 --reps 1 --out out", Path("out/simulation.csv")
    cli(command)
    right, path = table.read_bytes(), Path("out/.bagrisk-cache")
    content = bytearray(path.read_bytes())
    risk = struct.pack("<d", float(pd.read_csv(table, dtype=str)["risk"][0]))
    content[content.index(risk) + 5] ^= 1
    path.write_bytes({"garbage": b"x" * 9000, "truncated": content[:4500]}.get(damage, content))
    assert "is damaged, and will be rebuilt" in cli(command).stderr
    assert table.read_bytes() == right


@pytest.mark.parametrize(
    "change",
    [
        "metrics = CAST(metrics AS TEXT)",
        "metrics = 'text'",
        "metrics = NULL",
        "checksum = CAST(x'ff' AS TEXT)",
    ],
)
def test_a_cache_with_a_cell_of_another_type_is_rebuilt(cli, change):
    command, table = f"{SMALL} --gamma 2 --reps 1 --out out", Path("out/simulation.csv")
    cli(command)
    right = table.read_bytes()
    with closing(sqlite3.connect("out/.bagrisk-cache")) as database, database:
        database.execute(f"UPDATE replicates SET {change}")
    cli(f"{command} --dry-run")
    assert "is damaged, and will be rebuilt" in cli(command).stderr
    assert table.read_bytes() == right


def test_memory_limits_the_workers(cli, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 2e8)
    assert "on 1 worker(s)" in cli("simulate --jobs 2 --dry-run").stdout
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_a_reader_of_the_cache_is_waited_for(cli):
    cli(f"{SMALL} --gamma 2 --reps 1 --out out")
    reader = sqlite3.connect("out/.bagrisk-cache", check_same_thread=False)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM replicates").fetchall()
    threading.Timer(7, reader.close).start()
    assert "Waiting for another program" in cli(f"{SMALL} --gamma 2 --reps 2 --out out").stderr


def test_the_cache_is_opened_by_its_path_and_not_a_uri(cli, monkeypatch):
    """On a Windows share the URI has a host, which SQLite refuses."""
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda *given, **more: opened.append((given, more)) or connect(*given, **more),
    )
    cli(f"{SMALL} --gamma 2 --reps 2")
    assert "2 are cached" in cli(f"{SMALL} --gamma 2 --reps 2 --dry-run").stdout
    assert len(opened) >= 2
    assert all(isinstance(given[0], Path) and "uri" not in more for given, more in opened)
