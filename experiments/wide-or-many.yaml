title: One wide model, or many narrow ones?
description: >-
  240 linear random features in all are split among B members, on a power-law spectrum. At the best
  penalty one wide model wins, if narrowly, as Ruben, Tong, Chaudhry and Pehlevan found. With no penalty, narrow
  members can do better, since they stay away from the threshold m = n.
n: 150
d: 1000
covariance: {power_law: 1.2, normalize: false}
signal: {power_law: 0.8}
sigma: 0.3
activation: identity
feature_draw: independent
sampling: none
test_n: 200
reps: 40
cases:
  - {bags: 1, m: 240, ridge: best, label: best ridge}
  - {bags: 3, m: 80, ridge: best, label: best ridge}
  - {bags: 6, m: 40, ridge: best, label: best ridge}
  - {bags: 12, m: 20, ridge: best, label: best ridge}
  - {bags: 24, m: 10, ridge: best, label: best ridge}
  - {bags: 1, m: 240, label: no penalty}
  - {bags: 3, m: 80, label: no penalty}
  - {bags: 6, m: 40, label: no penalty}
  - {bags: 12, m: 20, label: no penalty}
  - {bags: 24, m: 10, label: no penalty}
plot: {x: bags, xscale: log, yscale: log}
quick:
  d: 300
  cases: [{bags: 1, m: 240}, {bags: 6, m: 40}]
