title: How does the error scale with rows, and with features?
description: >-
  The eigenvalues are j⁻ᵃ with a = 1.5, the signal's squares go as j⁻ᵇ with b = 0.5, and there is no
  noise. The risk falls as the power a + b − 1 of whichever of n and m is the smaller, and stalls at the
  other. The curves bend away from that slope where the 4,000 modes begin to run out.
d: 4000
covariance: {power_law: 1.5, normalize: false}
signal: {power_law: 0.5}
sigma: 0
activation: identity
sampling: none
test_n: 200
reps: 30
cases:
  - {n: [10, 20, 40, 80, 160], m: 400, label: m = 400}
  - {n: [10, 20, 40, 80, 160], m: null, label: all columns}
  - {n: 400, m: [10, 20, 40, 80, 160], label: n = 400}
plot:
  - {x: n, where: {label: [m = 400, all columns]}, slope: -1}
  - {x: m, where: {label: n = 400}, slope: -1}
quick:
  d: 500
  cases: {n: [20, 40], m: 100}
  plot: {x: n, slope: -1}
