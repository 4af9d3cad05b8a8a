title: The best bagged interpolator matches the best ridge
description: >-
  With θ tuned and no penalty, an infinite ensemble has the risk of tuned ridge on all rows, so the
  two share a curve. At small γ that θ is too near the threshold to simulate,
  and ten bags do best with all rows. In the heat map the least risk lies along a whole valley
  of pairs (θ, λ), from θ = 0.6 with no penalty to θ = 1 with λ = γσ²/r².
gamma: {from: 0.1, to: 10, points: 13, scale: log}
r: 2
cases:
  - {label: "best λ, all rows", sampling: none, ridge: best}
  - {label: "best θ, B = ∞", theta: best, bags: inf}
  - {label: "best θ, B = 10", theta: best, bags: 10}
  - {label: min-norm, sampling: none}
  - &map {label: map, gamma: 1, theta: [0.3, 1], ridge: [0.002, 2], bags: inf, simulate: false}
plot:
  - title: Risk after tuning
    x: gamma
    where: {label: ["best λ, all rows", "best θ, B = ∞", "best θ, B = 10", min-norm]}
    ylim: [0, 5]
  - {title: "Risk at γ = 1, B = ∞", kind: heatmap, x: theta, y: ridge, where: {label: map}}
quick:
  n: 120
  reps: 20
  cases:
    - {label: "best λ, all rows", gamma: [0.5, 2], sampling: none, ridge: best}
    - {label: "best θ, B = ∞", gamma: [0.5, 2], theta: best, bags: inf}
    - *map
