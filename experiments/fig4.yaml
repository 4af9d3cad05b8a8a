title: Bagging bounds the risk
description: >-
  The sketches of fig2, averaged. The paper sets points for B = 50 on curves for B = ∞. They differ
  near the threshold, where a finite ensemble keeps a narrow spike, so both curves are drawn.
  Beside the spike, some bags of random size have nearly d rows, and lift the hollow markers.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 5
sigma: 5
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
    ylim: [0, 130]
  - title: Classical bootstrap and jackknife
    where: {sampling: [multinomial, jackknife]}
    style: bags
    ylim: [0, 130]
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
