title: Bagged logistic regression
description: >-
  Labels from a logistic model, fitted with a weak penalty. One fit is overconfident, which its log
  loss shows far more than its error rate. Twenty subsamples or bootstrap samples temper it. The
  squared loss on the same labels classifies about as well, until it comes to interpolate them.
n: 200
gamma: [0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3]
r: 3
response: logistic
loss: logistic
ridge: 0.01
reps: 60
judge: [error_rate, log_loss]
cases:
  - {label: one fit, sampling: none}
  - {label: "subsampling, θ = 0.4", sampling: subsample, theta: 0.4, bags: 20}
  - {label: bootstrap, sampling: multinomial, bags: 20}
  - {label: "one fit, squared loss", sampling: none, loss: squared}
plot:
  - {x: gamma, y: error_rate, ylim: [0.16, 0.42]}
  - {x: gamma, y: log_loss, ylim: [0.35, 0.95]}
quick: {n: 100, reps: 50, gamma: [0.3, 2]}
