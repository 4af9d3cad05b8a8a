title: The ensemble approaches a ridge estimator
description: >-
  Squared distance to the ridge fit of Lemma 3.8. The paper draws simulations alone; the lines are
  our limit for finite B. It falls as 1/B and does not depend on n. The jackknife's limit is 0,
  which its simulations approach as n grows.
gamma: 1.2
r: 5
sigma: 5
judge: [ridge_distance2]
cases:
  - {n: 800, bags: {from: 1, to: 10, points: 10}, theta: [0.2, 0.6]}
  - {n: 800, bags: {from: 1, to: 10, points: 10}, sampling: [multinomial, jackknife]}
  - {n: {from: 100, to: 800, points: 8}, bags: 10, theta: [0.2, 0.6]}
  - {n: {from: 100, to: 800, points: 8}, bags: 10, sampling: [multinomial, jackknife]}
plot:
  - {x: bags, y: ridge_distance2, where: {n: 800, sampling: bernoulli}}
  - {x: bags, y: ridge_distance2, where: {n: 800, sampling: [multinomial, jackknife]}}
  - {x: n, y: ridge_distance2, where: {bags: 10, sampling: bernoulli}, xscale: linear}
  - {x: n, y: ridge_distance2, where: {bags: 10, sampling: [multinomial, jackknife]}, xscale: linear}
quick:
  reps: 60
  cases:
    - {n: [100, 200], bags: [1, 3, 10], sampling: [bernoulli, multinomial, jackknife]}
  plot:
    - {x: bags, y: ridge_distance2, where: {n: 200}}
    - {x: n, y: ridge_distance2, where: {bags: 10}}
