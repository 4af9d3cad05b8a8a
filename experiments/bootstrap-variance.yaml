title: Resampling can misjudge the variance in either direction
description: >-
  The variance of a fit over resamples, divided by its true variance over training sets. Subsampling
  takes half of the rows at half the penalty, for which its usual factor θ/(1 − θ) is 1.
n: 200
gamma: [0.05, 0.1, 0.25, 0.5, 1, 2, 4]
bags: 8
reps: 60
judge: member_variance
cases:
  - {label: bootstrap, sampling: multinomial, ridge: 0.02, loss: squared}
  - {label: subsampling, sampling: subsample, theta: 0.5, ridge: 0.01, loss: squared}
  - {label: Bayesian bootstrap, sampling: exponential, ridge: 0.02, loss: squared}
  - &logistic {label: bootstrap, sampling: multinomial, ridge: 0.02, loss: logistic, response: logistic}
  - {<<: *logistic, label: subsampling, sampling: subsample, theta: 0.5, ridge: 0.01}
  - {<<: *logistic, label: Bayesian bootstrap, sampling: exponential}
plot:
  - &ratio
    title: Ridge regression
    where: {loss: squared}
    x: gamma
    y: member_variance
    relative_to: {sampling: none, ridge: 0.02, metric: data_variance}
    ylabel: estimated variance / true variance
  - {<<: *ratio, title: Logistic regression, where: {loss: logistic}}
quick: {n: 100, gamma: [0.25, 2], reps: 30, bags: 4}
