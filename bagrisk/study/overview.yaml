# What `plot` draws for a table that comes with no spec. `overview.py` adds the rest.
sampling: none
cases:
  - {label: least squares}
  - {label: 30 bags of half the rows, sampling: subsample, theta: 0.5, bags: 30}
  - {label: tuned ridge, ridge: loo}
  - {label: tuned RBF kernel, ridge: loo, kernel: rbf}
