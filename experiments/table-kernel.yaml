title: Under a kernel, the Gaussian equivalent is too hopeful
description: >-
  An RBF kernel on 1,000 rows of two tables. The Gaussian equivalent takes all rows to be alike, and
  falls ever further below the simulation as n grows. The theory that treats each row on its own
  stays with it.
kernel: {rbf: 1}
ridge: 0.0003
sampling: none
n: [25, 50, 100, 200, 400, 800]
data: [{name: digits, rows: 1000, standardize: table}, {name: protein, rows: 1000, standardize: table}]
cases:
  - {label: row by row}
  - {label: Gaussian equivalent, equivalent: gaussian, simulate: false}
plot:
  - {title: digits, x: n, where: {data: {name: digits, rows: 1000, standardize: table}}}
  - {title: protein, x: n, where: {data: {name: protein, rows: 1000, standardize: table}}}
quick: {data: {name: digits, rows: 300, standardize: table}, n: [50, 200], reps: 40, plot: {x: n}}
