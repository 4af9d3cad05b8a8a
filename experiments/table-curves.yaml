title: How good is a model on this table, and what would help?
description: >-
  What plot draws for a table that comes with no spec, here for 600 rows of the protein table. Each
  fit scales the columns on its own rows. The three linear fits have nearly levelled off, and the
  forecast gives ridge little from eight times the rows. At this size a kernel does about as well.
data: {name: protein, rows: 600}
n: [18, 28, 42, 65, 99, 150, 230, 350, 540]
sampling: none
reps: 80
cases:
  - {label: least squares}
  - {label: 30 bags of half the rows, sampling: subsample, theta: 0.5, bags: 30}
  - {label: tuned ridge, ridge: loo}
  - {label: tuned RBF kernel, ridge: loo, kernel: rbf}
  - {label: predicting the mean, ridge: inf, equivalent: none}
plot: {kind: learning, ylabel: squared error on new rows}
figure: {footer: false}
quick: {data: {name: protein, rows: 200}, n: [60, 180], reps: 10}
