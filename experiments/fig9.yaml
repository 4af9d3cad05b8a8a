title: Bagging shrinks the norm and the adversarial risk
description: >-
  Limits for B = ∞, divided by those of the fit on all rows. The paper's caption lists
  (θ, δ) = (0.6, 0.1) twice; these are the four pairs that it means.
gamma: {from: 0.01, to: 2, points: 25}
r: 3
sigma: 3
theta: [0.2, 0.6]
delta: [0.01, 0.1]
bags: inf
simulate: false
plot:
  - {title: Squared norm, y: norm2, where: {delta: 0.01}, relative_to: {sampling: none}}
  - {title: Adversarial risk, y: adversarial_risk, style: delta, relative_to: {sampling: none}}
