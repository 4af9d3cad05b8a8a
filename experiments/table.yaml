description: >-
  Learning curves on real rows. This is the spec that theory, simulate and compare run when they
  are given data and no spec. Without a penalty, a few unusual rows make the mean erratic, so that it has no theory and
  often no estimate, and only the median says much.
data: {name: digits, standardize: table}
reps: 50
cases:
  - {label: least squares, sampling: none}
  - {label: 30 bags of half the rows, sampling: subsample, theta: 0.5, bags: 30}
  - {label: best ridge, sampling: none, ridge: best}
plot:
  - {title: The mean, x: n, yscale: log}
  - {title: The median, x: n, yscale: log, center: median, band: [0.1, 0.9]}
quick: {data: {name: digits, rows: 1000, standardize: table}, n: [30, 300], reps: 30, max_inconclusive: 0.7}
max_inconclusive: 0.7
