title: The best penalty can be below 0
description: >-
  The signal lies along one spike of the covariance. The many weak columns already act as a ridge, so
  that the least risk is at a negative penalty. Further down the risk rises again, without bound
  towards the edge, beyond which a member has no fit.
n: 100
d: 800
covariance: {spikes: [0.02], relative: true}
signal: {top: 1}
snr: 10
ridge: [-2.7, -2.3, -1.8, -1, 0, 1, 2]
cases:
  - {label: all rows, sampling: none}
  - {label: "10 subsamples, θ = 0.6", sampling: subsample, theta: 0.6, bags: 10}
plot:
  - {x: ridge, vline: [0]}
quick: {reps: 40, ridge: [-1.5, 0]}
