title: A fixed signal, on strong or on weak directions
description: >-
  Theorem 5.1, with eigenvalues 4 and 0.25. A signal on the strong directions is learnt first, but
  has more to lose once d is large. On the right is Corollary 4.5 at γ = 1.8: the infinite ensemble
  has the risk of one min-norm fit on θ²n rows, with a shrunken covariance and signal.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 2
covariance: {eigenvalues: [4, 0.25]}
theta: 0.6
bags: inf
cases:
  - {label: strong directions, signal: {energy: [1, 0]}}
  - {label: random signal}
  - {label: weak directions, signal: {energy: [0, 1]}}
  # At γ = 1.8, 1/v(0) = κ solves 4/(4 + κ) + 0.25/(0.25 + κ) = 2/3, and k = (1 − θ)/κ.
  - label: bagged
    gamma: 1.8
    signal: {energy: [1, 0]}
    sigma: &noise {from: 0, to: 2, points: 5}
  # So this has n = 0.36 × 400, eigenvalues t/(1 + kt), and r = 2/√(1 + 4k).
  - label: shrunken model
    n: 144
    gamma: 5
    covariance: {eigenvalues: [2.5557518582, 0.241471568745]}
    signal: {energy: [1, 0]}
    r: 1.59867190449
    sampling: none
    bags: 1
    sigma: *noise
plot:
  - title: "Theorem 5.1: n = 400, r = 2, σ = 1, θ = 0.6, B = ∞"
    x: gamma
    where: {label: [strong directions, random signal, weak directions]}
    yscale: log
  - {title: "Corollary 4.5 at γ = 1.8", x: sigma, where: {label: [bagged, shrunken model]}}
quick:
  reps: 60
  cases:
    - {n: 120, gamma: [0.1, 0.35, 2, 6], signal: [{energy: [1, 0]}, random, {energy: [0, 1]}]}
  plot:
    - {x: gamma, yscale: log}
