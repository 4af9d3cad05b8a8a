"""Real runs, really killed. Each must end with the bytes of an unbroken one."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from bagrisk.execution import machine
from bagrisk.montecarlo.cost import peak_bytes
from bagrisk.montecarlo.trial import Trial
from tests.scenarios import scenario

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these send POSIX signals")

pytestmark = pytest.mark.slow
ARGUMENTS = "simulate --n 200 --gamma 0.3,2 --bags 50 --reps 160 --jobs 2"
PATIENCE = 120


def start(out, *extra, arguments=ARGUMENTS, **options):
    command = [sys.executable, "-m", "bagrisk", *arguments.split(), "--out", str(out), *extra]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen(command, start_new_session=True, **pipes, **options)


def finish(run, status=0):
    errors = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == status, errors
    assert "Traceback" not in errors
    return errors


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def cached(out):
    address = f"file:{out}/.bagrisk-cache?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute("SELECT count(*) FROM replicates").fetchone()[0]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def contents(out):
    return {path.name: path.read_bytes() for path in Path(out).glob("[!.]*")}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    finish(start(out))
    return contents(out)


@pytest.mark.parametrize(
    ("blow", "status"), [("ctrl-c", 130), ("kill the run", -9), ("kill a worker", 3)]
)
def test_a_broken_run_resumes(tmp_path, unbroken, blow, status):
    run = start(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    until(lambda: cached(tmp_path))
    children = run.children(recursive=True)
    if blow == "ctrl-c":
        os.killpg(run.pid, signal.SIGINT)
    elif blow == "kill the run":
        run.kill()
    else:
        max(children, key=lambda child: child.cpu_times().user).kill()
    finish(run, status)
    until(lambda: all(map(is_gone, children)))
    assert 0 < cached(tmp_path) < 320
    assert "Reused" in finish(start(tmp_path))
    assert contents(tmp_path) == unbroken


def test_a_disk_that_fills_during_the_run(tmp_path, unbroken):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (24_000, 24_000))

    assert "cannot use the cache" in finish(start(tmp_path, preexec_fn=limit), status=3)
    assert "Reused" in finish(start(tmp_path))
    assert contents(tmp_path) == unbroken


def test_two_runs_in_one_folder(tmp_path, unbroken):
    runs = [start(tmp_path), start(tmp_path)]
    assert "Reused 320 of 320" in "".join(map(finish, runs))
    assert contents(tmp_path) == unbroken


class Cluster:
    """A real scheduler and real workers, on the loopback address."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self._start(
            "scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        )
        self.address = until(
            lambda: file.exists() and file.read_text().partition("tcp://")[2].partition('"')[0]
        )

    def add_worker(self, *options):
        listening = ["--dashboard-address", "127.0.0.1:0", "--no-nanny", "--nthreads", "1"]
        return self._start("worker", self.address, *listening, *options)

    def _start(self, role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1"]
        command += ["--no-dashboard", *map(str, options)]
        self.processes.append(psutil.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    for process in cluster.processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


def test_a_cluster_is_waited_for_and_survives_losses(tmp_path, unbroken, cluster):
    run = start(tmp_path, "--scheduler", cluster.address)
    assert "Waiting for workers" in run.stderr.readline()
    first, _ = cluster.add_worker(), cluster.add_worker()
    until(lambda: cached(tmp_path))
    run.kill()
    finish(run, -9)
    done = cached(tmp_path) or 0
    run = start(tmp_path, "--scheduler", cluster.address)
    until(lambda: (cached(tmp_path) or 0) > done)
    first.kill()
    assert "Reused" in finish(run)
    assert contents(tmp_path) == unbroken


def test_a_worker_of_another_version_is_refused(tmp_path, cluster):
    cluster.add_worker("--preload", "import bagrisk; bagrisk.__version__ = '0.0.1'")
    errors = finish(start(tmp_path, "--scheduler", cluster.address), status=3)
    assert "a worker has bagrisk 0.0.1" in errors
    assert not cached(tmp_path)


def test_a_lost_scheduler_is_a_failure_and_not_a_hang(tmp_path, cluster):
    cluster.add_worker()
    run = start(tmp_path, "--scheduler", cluster.address)
    until(lambda: cached(tmp_path))
    cluster.processes[0].kill()
    assert "lost the scheduler" in finish(run, status=3)


def test_a_run_that_loses_every_worker_says_that_it_waits(tmp_path, unbroken, cluster):
    worker = cluster.add_worker()
    run = start(tmp_path, "--scheduler", cluster.address)
    until(lambda: cached(tmp_path))
    os.set_blocking(run.stderr.fileno(), False)
    run.stderr.buffer.read()
    os.set_blocking(run.stderr.fileno(), True)
    worker.kill()
    assert any("Waiting for workers" in line for line in run.stderr)
    cluster.add_worker()
    finish(run)
    assert contents(tmp_path) == unbroken


def test_a_late_worker_on_another_python_is_refused_before_any_task(tmp_path, cluster):
    run = start(tmp_path, "--scheduler", cluster.address)
    assert "Waiting for workers" in run.stderr.readline()
    pretend = "import distributed.versions as v; real = v.get_system_info(); "
    pretend += "v.get_system_info = lambda: real | {'python': '3.99.0.final.0'}"
    cluster.add_worker("--preload", pretend)
    assert "runs Python 3.99, but this is Python 3." in finish(run, status=3)
    assert not cached(tmp_path)


def test_a_late_worker_s_memory_is_checked_at_95_percent(tmp_path, cluster):
    trial = Trial(scenario(2, n=200, bags=50), 0.0, 0)
    needed = peak_bytes(trial) + machine.WORKER_BYTES
    run = start(tmp_path, "--scheduler", cluster.address)
    assert "Waiting for workers" in run.stderr.readline()
    cluster.add_worker("--memory-limit", round(1.02 * needed))
    assert "the largest worker may use" in finish(run, status=2)


def test_a_plugin_reaches_workers_that_do_not_have_its_files(tmp_path, cluster):
    (tmp_path / "helper.py").write_text("def half(b):\n    return b / 2\n")
    (tmp_path / "my.py").write_text("import helper\nfit = lambda X, y, w: helper.half(X.T @ y)\n")
    flags = ["--plugin", str(tmp_path / "my.py"), "--member", "fit"]
    cluster.add_worker()
    small = "simulate --n 20 --gamma 2 --bags 2 --reps 3"
    finish(start(tmp_path / "there", *flags, "--scheduler", cluster.address, arguments=small))
    finish(start(tmp_path / "here", *flags, arguments=small))
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
