"""What a user would write in place of bagrisk, for `benchmarks.features`.

Each function imports what it needs, so that as a program it pays for no more:

    python -m benchmarks.scripts NAME JSON_OF_KEYWORDS
"""

import json
import sys

import numpy as np

EIGENVALUES = np.array([2.0, 0.5])


def _limit(gamma, ridge, theta, bags):
    from scipy.optimize import brentq

    t = EIGENVALUES
    kappa = brentq(lambda k: theta - gamma * np.mean(t / (t + k)) - ridge / k, 1e-12, 1e6)
    df2, bias = gamma * np.mean((t / (t + kappa)) ** 2), np.mean(t * (kappa / (t + kappa)) ** 2)
    same, different = ((bias + x) / (1 - x) for x in (df2 / theta, df2))
    return different + (same - different) / bags


def theory(gamma, ridge, theta, bags):
    return [_limit(g, penalty, theta, bags) for g in gamma for penalty in ridge]


def best(gamma, theta, bags):
    from scipy.optimize import minimize_scalar

    def least(g):
        return minimize_scalar(lambda u: _limit(g, np.exp(u), theta, bags), bounds=(-9, 6)).fun

    return [least(g) for g in gamma]


def _draws(n, d, reps):
    rng = np.random.default_rng(0)
    for _ in range(reps):
        x, beta = rng.standard_normal((n, d)), rng.standard_normal(d) / np.sqrt(d)
        yield rng, x, beta, x @ beta + rng.standard_normal(n)


def _ridge(x, y, penalty):
    if len(x) < x.shape[1]:
        return x.T @ np.linalg.solve(x @ x.T + penalty * np.eye(len(x)), y)
    return np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)


def _bags(rng, n, theta, bags):
    return (rng.permutation(n)[: round(theta * n)] for _ in range(bags))


def bagged_ridge(n, d, reps, ridge, theta=1, bags=1):
    risks = []
    for rng, x, beta, y in _draws(n, d, reps):
        members = [_ridge(x[rows], y[rows], n * ridge) for rows in _bags(rng, n, theta, bags)]
        risks.append(np.sum((np.mean(members, axis=0) - beta) ** 2))
    return np.mean(risks)


def random_features(n, d, reps, ridge, m):
    risks = []
    for rng, x, beta, y in _draws(n, d, reps):
        weights, new = rng.standard_normal((d, m)) / np.sqrt(d), rng.standard_normal((500, d))
        fit = _ridge(np.tanh(x @ weights), y, n * ridge)
        risks.append(np.mean((np.tanh(new @ weights) @ fit - new @ beta) ** 2))
    return np.mean(risks)


def bagged_lasso(n, d, reps, lasso, theta, bags):
    from sklearn.linear_model import Lasso

    model, risks = Lasso(lasso / d**0.5 / theta, fit_intercept=False), []
    for rng, x, beta, y in _draws(n, d, reps):
        members = [model.fit(x[rows], y[rows]).coef_ for rows in _bags(rng, n, theta, bags)]
        risks.append(np.sum((np.mean(members, axis=0) - beta) ** 2))
    return np.mean(risks)


def bagged_logistic(n, d, reps, ridge, theta, bags):
    from sklearn.linear_model import LogisticRegression

    model, risks = LogisticRegression(C=1 / (n * ridge), fit_intercept=False), []
    for rng, x, beta, _ in _draws(n, d, reps):
        y = rng.logistic(size=n) < x @ beta
        members = [model.fit(x[rows], y[rows]).coef_ for rows in _bags(rng, n, theta, bags)]
        risks.append(np.sum((np.mean(members, axis=0) - beta) ** 2))
    return np.mean(risks)


def _table(data):
    import pandas as pd

    table = pd.read_csv(data)
    return table.drop(columns="y").to_numpy(), table["y"].to_numpy()


def _curve(model, data, n, reps):
    from sklearn.model_selection import ShuffleSplit, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline, (x, y) = make_pipeline(StandardScaler(), model), _table(data)
    splits = [ShuffleSplit(reps, train_size=size, random_state=0) for size in n]
    scoring = "neg_mean_squared_error"
    return [-cross_val_score(pipeline, x, y, cv=cv, scoring=scoring).mean() for cv in splits]


def tuned_curve(data, n, reps):
    from sklearn.linear_model import RidgeCV

    return _curve(RidgeCV(np.geomspace(1e-4, 1e6, 41)), data, n, reps)


def kernel_curve(data, n, reps, ridge):
    from sklearn.kernel_ridge import KernelRidge

    return [_curve(KernelRidge(size * ridge, kernel="rbf"), data, [size], reps) for size in n]


def forecast(data):
    from scipy.optimize import curve_fit

    sizes = (len(_table(data)[1]) * np.geomspace(0.15, 0.9, 6)).astype(int)
    errors = tuned_curve(data, sizes, 10)
    start = errors[-1], errors[0] * sizes[0], 1
    return curve_fit(lambda n, a, b, c: a + b * n**-c, sizes, errors, start, maxfev=100_000)[0]


def fit(data, theta, bags, folds):
    from sklearn.ensemble import BaggingRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import cross_val_score

    model = BaggingRegressor(LinearRegression(), bags, max_samples=theta, bootstrap=False)
    x, y = _table(data)
    return folds and cross_val_score(model, x, y, cv=folds), model.fit(x, y)


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
