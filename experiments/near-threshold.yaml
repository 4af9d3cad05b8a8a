title: Near the threshold, only the median means anything
description: >-
  One Bernoulli sketch. Close to γ = θ, a few bags with almost as many rows as columns make the mean,
  which then has no limit and no standard error worth the name. The median stays finite. The band
  holds 80% of the fits, each with its exact risk given X and its bag.
n: 200
gamma: {from: 0.2, to: 1, points: 21}
theta: 0.6
reps: 300
plot:
  - {x: gamma, center: [mean, median], band: [0.1, 0.9], yscale: log, ylim: [0.4, 2000]}
quick: {n: 100, reps: 60, gamma: [0.15, 0.3, 0.6, 1.2, 2]}
