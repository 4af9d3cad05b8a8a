title: Does it pay to choose a member's columns?
description: >-
  Five of the 50 columns carry the signal. Each member takes eight steps of forward selection on a
  bootstrap sample, among a random third of the columns or among all. The randomness helps where the
  signal is weak, and harms where it is strong; with correlated columns it helps for longer. Columns
  drawn with no regard to y fail once the signal is strong. The lasso is best on a weak signal.
  Nothing is tuned to the signal-to-noise ratio.
n: 100
d: 50
signal: {sparse: 0.1}
covariance: [identity, {ar1: 0.7}]
snr: [0.05, 0.15, 0.5, 1.5, 5, 15]
sampling: multinomial
bags: 20
reps: 20
cases:
  - label: randomised forward selection
    member: forward_selection
    params: {steps: 8, candidates: 0.33}
  - label: bagged forward selection
    member: forward_selection
    params: {steps: 8, candidates: 1.0}
  - {label: a third of the columns at random, column_share: 0.34}
  - {label: lasso, sampling: none, bags: 1, lasso: 1}
plot:
  - {title: Independent columns, where: {covariance: identity}, x: snr, xscale: log, yscale: log}
  - {title: AR(1) columns with ρ = 0.7, where: {covariance: {ar1: 0.7}}, x: snr, xscale: log, yscale: log}
quick: {n: 40, d: 20, snr: [0.1, 5], bags: 3, reps: 30}
