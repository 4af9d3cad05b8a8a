title: Double descent on real rows, and how bagging removes it
description: >-
  100 tanh features of the digits, fitted with no penalty. One fit has a spike at n = 100. Thirty
  bags of half the rows move it to n = 200 and cut it down, and the best ridge has none. The theory
  holds on both sides of each spike, and is withheld on it.
data: {name: digits, rows: 2000, standardize: table}
m: 100
n: [20, 35, 55, 75, 130, 160, 260, 400, 700, 1200]
reps: 100
cases:
  - {label: one fit, sampling: none}
  - {label: 30 bags of half the rows, sampling: subsample, theta: 0.5, bags: 30}
  - {label: best ridge, sampling: none, ridge: best}
plot: {x: n, yscale: log}
quick: {data: {name: digits, rows: 1200, standardize: table}, n: [400, 700], reps: 60}
