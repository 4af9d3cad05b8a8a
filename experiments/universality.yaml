title: The limit does not depend on the law of the entries
description: >-
  Gaussian, Rademacher and Student entries (10 degrees of freedom), mixed by an AR(1) covariance,
  lie on one curve.
gamma: {from: 0.1, to: 3, points: 12, scale: log}
r: 2
covariance: {ar1: 0.5}
entries: [gaussian, rademacher, student]
theta: 0.6
bags: 50
plot:
  - {x: gamma, y: risk}
  - {x: gamma, y: risk, relative_to: theory, ylim: [0.9, 1.1]}
quick: {n: 120, reps: 60, gamma: [0.1, 0.35, 2]}
