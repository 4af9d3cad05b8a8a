title: Is bagging or ridge safer under a shift?
description: >-
  Both are tuned for rows like the training rows, whose spectrum decays as 1/j, and are then tested on
  flatter and steeper spectra. Infinitely many ridgeless members are the best ridge, and shift with it.
  Five members keep some scatter, and stay 30% to 45% worse whichever way the test moves.
n: 200
gamma: 2
covariance: {power_law: 1}
test_covariance: {power_law: [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5]}
signal: {top: 20}
r: 0.5
cases:
  - {label: ridge, sampling: none, ridge: 1.47}
  - {label: 5 bags, sampling: subsample, theta: 0.36, bags: 5}
  - {label: ∞ bags, sampling: subsample, theta: 0.365, bags: inf}
plot: {x: test_covariance.power_law, vline: 1}
quick: {n: 100, reps: 30, test_covariance: {power_law: [0, 1]}}
