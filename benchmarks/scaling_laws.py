"""The time of the theory on a power law of very many modes.

Run it from the repository's root:

    python -m benchmarks.scaling_laws
"""

import bagrisk
from bagrisk.limits import spectrum
from benchmarks.measure import seconds

SPEC = {
    "n": {"from": 10, "to": 10_000, "points": 50, "scale": "log"},
    "covariance": {"power_law": 1.5, "normalize": False},
    "signal": {"power_law": 0.5},
    "ridge": 1e-6,
    "bags": 10,
}
FEATURES = {"m": 1000, "activation": "identity"}

if __name__ == "__main__":
    bagrisk.theory(gamma=1)  # for the imports
    for d in (100_000, 1_000_000):
        times = [seconds(bagrisk.theory, SPEC | more, d=d) for more in ({}, FEATURES)]
        print(f"{d:,} modes: {times[0]:.2f} s, and {times[1]:.2f} s with linear features")
    spectrum._condensed_modes = spectrum._modes
    print(f"100,000 modes, summed one by one: {seconds(bagrisk.theory, SPEC, d=100_000):.2f} s")
