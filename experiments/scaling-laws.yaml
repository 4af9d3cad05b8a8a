title: How does the error scale with rows, and with features?
description: >-
  The eigenvalues are j⁻ᵃ with a = 1.5, the signal's squares go as j⁻ᵇ with b = 0.5, and there is no
  noise. The risk falls as the power 1 − a − b = −1 of whichever of n and m is the smaller. It bends
  away from that slope as the two come near each other, where the threshold lies.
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
  - {title: More rows, x: n, where: {label: [m = 400, all columns]}, slope: -1}
  - {title: More features, x: m, where: {label: n = 400}, slope: -1}
quick:
  d: 800
  reps: 120
  cases: {n: [50, 80], m: 300}
  plot: {x: n, slope: -1}
