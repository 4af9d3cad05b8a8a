title: Reading the test error from the training error
description: >-
  Theorem 5.3 says that the training error over (1 − θ)² is the test error, for B = ∞ and γ > θ.
  A finite ensemble's estimate is too high, and the more so as θ nears 1.
gamma: 2
r: 2
theta: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
bags: [10, 50, inf]
judge: [test_error, rescaled_train_error]
plot:
  - {x: theta, y: [test_error, rescaled_train_error], where: {bags: inf}}
  - title: Finite ensembles
    x: theta
    y: [test_error, rescaled_train_error]
    where: {bags: [10, 50]}
    style: bags
quick: {n: 120, reps: 20, theta: [0.3, 0.6, 0.9]}
