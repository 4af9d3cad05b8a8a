title: Bagging removes the peak of random features
description: >-
  Ridgeless tanh features on the MNIST profile. One fit on all rows peaks at m = n, and one sketch at
  m = θn. Fifty bags leave a narrow spike there, and an infinite ensemble only a low cusp.
  Neither paper has this case.
n: 300
profile: mnist
width: [0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 0.9, 1.2, 1.5, 2, 3]
cases:
  - {sampling: none}
  - {theta: 0.6, bags: [1, 50, inf]}
plot:
  - {x: width, y: risk, xscale: log, ylim: [0, 10]}
quick: {n: 150, reps: 12, width: [0.2, 2]}
