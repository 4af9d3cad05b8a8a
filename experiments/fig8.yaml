title: Bagging, with correlated features
description: >-
  As fig4, with half the eigenvalues of Σ equal to 2 and half equal to 1.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 3
sigma: 3
covariance: {eigenvalues: [2, 1]}
bags: 50
cases:
  - {sampling: bernoulli, theta: [0.2, 0.6, 1.0]}
  - {sampling: [multinomial, jackknife]}
  - {sampling: bernoulli, theta: [0.2, 0.6, 1.0], bags: inf, simulate: false}
  - {sampling: [multinomial, jackknife], bags: inf, simulate: false}
plot:
  - title: Bernoulli
    where: {sampling: bernoulli}
    style: bags
    ylim: [0, 48]
  - title: Classical bootstrap and jackknife
    where: {sampling: [multinomial, jackknife]}
    style: bags
    ylim: [0, 48]
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
