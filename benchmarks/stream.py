"""`BaggedRidge.partial_fit` against ten `SGDRegressor`s with Poisson weights, on one core.

python -m benchmarks.stream
"""

from time import process_time

import numpy as np
from sklearn.linear_model import SGDRegressor
from threadpoolctl import threadpool_limits

from bagrisk import BaggedRidge
from benchmarks.measure import median_and_range

MEMBERS, COLUMNS, BATCH, BATCHES, ROUNDS = 10, 50, 1000, 100, 5


def ours(batches, rng, sampling):
    model = BaggedRidge(sampling=sampling, bags=MEMBERS)
    for x, y in batches:
        model.partial_fit(x, y)
    return model.coef_, model.intercept_


def peer(batches, rng):
    members = [SGDRegressor(random_state=member) for member in range(MEMBERS)]
    for x, y in batches:
        for member in members:
            member.partial_fit(x, y, sample_weight=rng.poisson(1, len(y)))
    return np.mean([m.coef_ for m in members], 0), np.mean([m.intercept_ for m in members])


def main():
    learners = {
        "SGDRegressor": peer,
        "bernoulli": lambda batches, rng: ours(batches, rng, "bernoulli"),
        "exponential": lambda batches, rng: ours(batches, rng, "exponential"),
    }
    rates, risks = ({name: [] for name in learners} for _ in range(2))
    for rng in map(np.random.default_rng, range(ROUNDS)):
        beta = rng.standard_normal(COLUMNS) / COLUMNS**0.5
        rows = rng.standard_normal((BATCHES, BATCH, COLUMNS))
        batches = [(x, x @ beta + rng.standard_normal(BATCH)) for x in rows]
        for name, learn in learners.items():
            start = process_time()
            slopes, intercept = learn(batches, rng)
            rates[name].append(BATCH * BATCHES / (process_time() - start))
            risks[name].append(np.sum((slopes - beta) ** 2) + intercept**2)
    for name in learners:
        ratios = median_and_range(np.divide(rates[name], rates["SGDRegressor"]), 1)
        rate, risk = np.median(rates[name]), np.mean(risks[name])
        print(f"{name:14}{rate:10,.0f} rows a second, {ratios} times; risk {risk:.2g}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
