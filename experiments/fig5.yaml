title: The bagged estimator against min-norm least squares
description: >-
  Limits for B = ∞, divided by those of the fit on all rows. The two are the same below γ = θ. Above
  it bagging cuts the variance, and at this noise level the risk too, most of all near γ = 1.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 5
sigma: 5
theta: [0.2, 0.6]
bags: inf
simulate: false
plot:
  - {y: variance, relative_to: {sampling: none}}
  - {y: risk, relative_to: {sampling: none}}
