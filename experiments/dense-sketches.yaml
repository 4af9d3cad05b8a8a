title: Dense sketches
description: >-
  An orthogonal sketch has the limit of a row subsample. One Gaussian sketch is worse below the
  threshold, because it weighs directions unevenly; bagging removes the difference.
gamma: [0.1, 0.15, 0.22, 0.33, 0.45, 0.8, 1.2, 2, 4, 10]
r: 2
theta: 0.6
sampling: [orthogonal, gaussian]
bags: [1, inf]
reps: 40
plot:
  - {x: gamma, where: {bags: 1}, yscale: log, ylim: [0.08, 20]}
  - {x: gamma, where: {bags: inf}, yscale: log, ylim: [0.08, 20]}
quick: {n: 100, reps: 60, gamma: [0.1, 0.35, 2]}
