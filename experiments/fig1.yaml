title: The min-norm estimator's risk explodes at γ = 1
description: >-
  Least squares on all rows, for three signal lengths. Below γ = 1 the risk is all variance, so the
  three curves are one; above it they tend to r².
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: [5, 10, 15]
sigma: 5
sampling: none
plot:
  - {x: gamma, y: risk, ylim: [0, 300]}
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
