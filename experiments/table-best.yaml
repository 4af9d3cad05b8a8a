title: On real rows, does the best θ match the best ridge?
description: >-
  Fifty ridgeless members on 100 tanh features of the digits, at the best share of the rows, beside
  one fit at the best penalty. On made-up data, infinitely many such members tie with the ridge.
  Here fifty come close, and fall further behind as n grows.
data: {name: digits, rows: 1500, standardize: table}
m: 100
n: [30, 60, 120, 250]
cases:
  - {label: "50 bags, best θ", sampling: subsample, theta: best, bags: 50}
  - {label: best ridge, sampling: none, ridge: best}
plot:
  - {x: n}
  - {title: The best θ, x: n, y: theta_used, where: {label: "50 bags, best θ"}}
quick: {data: {name: digits, rows: 300, standardize: table}, m: 30, n: 60, reps: 40}
