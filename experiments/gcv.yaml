title: How many members does GCV need to be right?
description: >-
  Ridge on half the rows. GCV overstates the test error of a small ensemble, and is right only as B
  grows, as Bellec, Du, Koriyama, Patil and Tan show. The leave-one-out error is right for every B. On
  the right, θ is tuned. Up to about 40 members GCV misjudges small bags so much that it takes all the
  rows, and loses all that bagging could gain.
n: 200
gamma: 2
r: 2
ridge: 0.1
sampling: subsample
reps: 50
cases:
  - {theta: 0.5, bags: [1, 2, 4, 8, 16, 50], judge: [test_error, gcv, loo_error]}
  - {theta: best, minimize: [test_error, gcv], bags: [1, 50], simulate: false}
plot:
  - {title: "θ = 0.5", x: bags, y: [test_error, gcv, loo_error], where: {theta: 0.5}, ylabel: error}
  - {title: The best θ, x: bags, y: test_error, where: {theta: best}}
quick:
  n: 100
  cases: {theta: 0.5, bags: [1, 4], judge: gcv}
  plot: {x: bags, y: gcv}
