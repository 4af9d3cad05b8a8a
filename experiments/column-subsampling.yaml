title: Subsampling columns acts as a penalty
description: >-
  Least-squares members on all the rows, each with a share α of the columns. A finite ensemble has a
  spike at αγ = 1. With the best α, an infinite one ties the best ridge on isotropic data, as LeJeune,
  Javadi and Baraniuk proved, so the two share a curve on the right.
n: 200
r: 2
sampling: none
reps: 30
cases:
  - {gamma: 2, column_share: [0.05, 0.15, 0.25, 0.35, 0.65, 0.8, 1], bags: [1, 5, 25, inf]}
  - {label: "best α, B = ∞", gamma: &sweep [0.1, 0.3, 1, 3, 10], column_share: best, bags: inf}
  - {label: "best α, B = 5", gamma: *sweep, column_share: best, bags: 5}
  - {label: best λ, gamma: *sweep, ridge: best}
plot:
  - {title: "γ = 2", x: column_share, where: {label: null}, xscale: linear, ylim: [0, 9]}
  - {title: After tuning, x: gamma, where: {label: [best λ, "best α, B = ∞", "best α, B = 5"]}}
quick:
  n: 100
  cases:
    - {gamma: 2, column_share: [0.1, 0.25, 0.9], bags: [1, 5]}
    - {label: "best α, B = 5", gamma: 1, column_share: best, bags: 5}
  plot:
    - {x: column_share, where: {label: null}, xscale: linear}
