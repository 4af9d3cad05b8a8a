title: Every sampling, on both sides of the threshold
description: >-
  A quick check that theory and simulation agree: each sampling, with and without a penalty, and a
  correlated covariance with a fixed signal.
n: 200
gamma: [0.2, 2]
bags: [1, 10]
reps: 40
judge: [risk, train_error, norm2]
cases:
  - label: ridgeless
    sampling: [bernoulli, subsample, multinomial, orthogonal, gaussian]
    theta: 0.6
  - {label: own ratio, sampling: [none, jackknife, exponential]}
  - {label: own ratio, sampling: {values: [0, 1, 3], probabilities: [0.3, 0.5, 0.2]}}
  - {label: ridge, sampling: [bernoulli, multinomial], ridge: 0.3, bags: [1, inf]}
  - label: fixed signal
    covariance: {eigenvalues: [4, 0.5]}
    signal: {energy: [0.9, 0.1]}
    entries: rademacher
    ridge: [0, 0.3]
    delta: 0.2
    judge: [bias, variance, adversarial_risk, ridge_distance2]
  - {label: ar1, covariance: {ar1: 0.6}, signal: {top: 5}, entries: student, bags: inf}
plot:
  - title: Samplings at θ = 0.6
    x: sampling
    where: {label: ridgeless}
    style: bags
  - {title: A penalty of 0.3, x: gamma, where: {label: ridge}}
quick: {n: 100, reps: 40}
