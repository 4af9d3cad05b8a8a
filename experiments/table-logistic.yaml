title: Logistic regression on real rows
description: >-
  The digits, in two classes, under a weak penalty. Twenty bags of half the rows are less sure of
  themselves than one fit, which lowers the log loss while rows are few, and never helps the error rate.
data: {name: digits, rows: 1500, standardize: table}
loss: logistic
ridge: 0.01
n: [50, 100, 200, 400, 800]
judge: [error_rate, log_loss]
reps: 60
cases:
  - {label: one fit, sampling: none}
  - {label: 20 bags of half the rows, sampling: subsample, theta: 0.5, bags: 20}
plot:
  - {x: n, y: log_loss}
  - {x: n, y: error_rate}
quick: {data: {name: digits, rows: 500, standardize: table}, n: 200, ridge: 0.1, reps: 30}
