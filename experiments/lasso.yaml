title: Subsampling can stand in for the lasso's penalty
description: >-
  A tenth of the signal's entries are not 0. Nothing here beats the tuned lasso on all the rows. But
  where λ₁ is too small, an ensemble with the right θ removes most of the excess risk, and ten
  members get much of that gain.
n: 200
gamma: 1
r: 2
signal: {sparse: 0.1}
sampling: subsample
reps: 120
cases:
  - {label: map, theta: [0.15, 1], lasso: [0.01, 2], bags: inf, simulate: false}
  - &ten {theta: [0.2, 0.35, 0.5, 0.65, 0.8, 1], lasso: [0.1, 0.4, 1], bags: 10}
  - {<<: *ten, bags: inf, simulate: false}
plot:
  - {title: "B = ∞", kind: heatmap, x: theta, y: lasso, where: {label: map}, xscale: linear}
  - {title: Three penalties, x: theta, where: {label: null}, style: bags}
quick:
  cases:
    - {theta: [0.5, 1], lasso: 0.4, bags: 3}
  plot: {x: theta}
