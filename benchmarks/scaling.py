"""Start-up, two cores against one, ten times the usual sizes, and the theory of profiles.

Run it from the repository's root: python -m benchmarks.scaling
"""

import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import bagrisk
from benchmarks.measure import command, median_and_range, seconds
from benchmarks.speed import GAMMAS, operation_count

USUAL = {"n": 400, "gamma": 10, "bags": 50, "reps": 100}
TENFOLD = [{"n": 4000, "gamma": 1.5, "reps": 4}, {"gamma": 100}, {"bags": 500}, {"reps": 1000}]


def python(*arguments):
    return seconds(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)


def start_up():
    ratios = [python("-m", "bagrisk", "--help") / python("-c", "import typer") for _ in range(21)]
    print(f"--help: {median_and_range(ratios, 2)} times `import typer`")


def cores():
    def run(jobs):
        return seconds(bagrisk.simulate, gamma=GAMMAS, theta=0.6, bags=50, reps=100, jobs=jobs)

    ratios = [run(1) / run(2) for _ in range(3)]
    print(f"two cores: {median_and_range(ratios, 2)} times one")


def fresh(line):
    with TemporaryDirectory() as folder:
        return command(line, folder)


def sizes():
    counts = []
    for changes in [{}, *TENFOLD]:
        size = USUAL | changes
        flags = " ".join(f"--{name} {value}" for name, value in size.items())
        time, memory = fresh(f"simulate --theta 0.6 --jobs 1 {flags}")
        count = size["reps"] * operation_count(size["n"], size["n"] * size["gamma"], size["bags"])
        counts.append((count, time))
        work, slower = np.divide(counts[-1], counts[0])
        print(
            f"{flags:45} operations ×{work:.1f}, time ×{slower:.1f} ({time:.1f} s), {memory:.0f} MB"
        )
    for points in (100, 1000):
        thetas = ",".join(f"{theta / 10}" for theta in range(1, 11))
        gammas = ",".join(f"{gamma:.6g}" for gamma in np.geomspace(0.1, 10, points))
        time, memory = fresh(f"theory --bags 50 --theta {thetas} --gamma {gammas}")
        print(f"{10 * points} theory cases: {time:.1f} s, {memory:.0f} MB")


def profiles():
    start = median(fresh("theory --gamma 2 --bags 1")[0] for _ in range(3))
    widths = {"from": 0.03, "to": 3, "points": 200}
    for ridge in (0.01, 0):
        settings = {"n": 300, "width": widths, "activation": "cube", "bags": 1, "ridge": ridge}
        time = seconds(bagrisk.theory, profile="mnist", **settings)
        print(
            f"200 points on mnist, ridge {ridge}: {time:.2f} s (a one-case command: {start:.2f} s)"
        )
    with TemporaryDirectory() as folder:
        np.save(
            path := f"{folder}/full.npy", np.random.default_rng(0).exponential(size=(1000, 1000))
        )
        for ridge in (0.01, 0):
            time = seconds(
                bagrisk.theory, profile={"file": path}, n=1000, width=2, bags=1, ridge=ridge
            )
            print(f"a 1000 × 1000 profile, ridge {ridge}: {time:.1f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["start_up", "cores", "sizes", "profiles"]:
        globals()[part]()
