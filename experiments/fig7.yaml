title: One sketch, with correlated features
description: >-
  As fig2, with half the eigenvalues of Σ equal to 2 and half equal to 1.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 3
sigma: 3
covariance: {eigenvalues: [2, 1]}
cases:
  - {sampling: bernoulli, theta: [0.2, 0.6, 1.0]}
  - {sampling: [multinomial, jackknife]}
plot:
  - {title: Bernoulli, where: {sampling: bernoulli}, ylim: [0, 60]}
  - {title: Multinomial and jackknife, where: {sampling: [multinomial, jackknife]}, ylim: [0, 60]}
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
