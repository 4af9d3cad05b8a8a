title: Time to fit ten bags
description: >-
  As table1, for an ensemble. Its members share one Gram matrix, so ten row samples cost much less
  than ten times one. After the first, each is solved by deleting rows from the fit on all rows.
n: [400, 600, 800]
gamma: 1.2
r: 5
sigma: 5
sampling: [bernoulli, orthogonal, multinomial]
bags: 10
timed: true
reps: 30
plot:
  - {kind: table, x: n, y: seconds}
quick: {n: [100, 150, 200], reps: 3}
