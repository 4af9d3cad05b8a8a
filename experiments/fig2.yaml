title: One sketch moves the threshold to γ = θ
description: >-
  A single member, fitted on a sample of the rows. Sampling moves the spike, but does not remove it.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 5
sigma: 5
cases:
  - {sampling: bernoulli, theta: [0.2, 0.6, 1.0]}
  - {sampling: [multinomial, jackknife]}
plot:
  - {title: Bernoulli, where: {sampling: bernoulli}, ylim: [0, 160]}
  - {title: Multinomial and jackknife, where: {sampling: [multinomial, jackknife]}, ylim: [0, 160]}
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
