title: A learning curve at fixed d
description: >-
  The spectrum and the signal both follow power laws. Min-norm least squares soon gets worse with more
  rows, up to n = d. An infinite ensemble with the best θ never does, and has the risk of the best
  ridge while its bags interpolate. The best θ keeps a bag below d rows.
d: 200
n: [20, 35, 60, 100, 150, 300, 500, 1000]
covariance: {power_law: 1}
signal: {power_law: 1}
sigma: 2
sampling: subsample
reps: 40
cases:
  - {label: min-norm, sampling: none}
  - {label: "θ = 0.3, B = ∞", theta: 0.3, bags: inf}
  - {label: "best θ, B = ∞", theta: best, bags: inf}
plot:
  - {title: Risk, x: n, yscale: log, ylim: [0.2, 50]}
  - {x: n, y: theta_used, ylabel: {math: '\mathrm{best}\ \theta'}, where: {theta: best}, title: The θ that is best, yscale: log}
quick: {n: [35, 100], cases: [{sampling: none}, {theta: best, bags: 10}]}
