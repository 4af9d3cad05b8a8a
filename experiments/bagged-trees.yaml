title: Does bagging do as much for least squares as for trees?
description: >-
  Members on bootstrap samples of 200 rows of the protein table. A deep tree is unstable, and an
  ensemble removes over a third of its error. Least squares on nine columns is stable, and gains little. The trees are
  scikit-learn's, named in a plugin as a member of your own would be.
data: {name: protein, rows: 2000, standardize: table}
n: 200
sampling: multinomial
bags: [1, 2, 4, 8, 16, 32]
reps: 40
cases:
  - {label: least squares, ridge: 0.01}
  - {label: trees, member: tree, params: {max_depth: [2, 20]}}
plot: {x: bags}
quick: {n: 60, bags: [1, 4], reps: 30}
