title: Huber's loss against least squares, alone and bagged
description: >-
  Heavy tails cost least squares their whole variance. Huber's loss avoids most of that while there
  are rows to spare, but not once it interpolates. Bagging, here twenty members on 40% of the rows,
  then cuts the risk of both. Under Student noise with 3 degrees of freedom the mean risk of least
  squares has no standard error, so only its limit is drawn.
n: 200
gamma: [0.1, 0.2, 0.35, 0.6, 1, 1.7, 3]
r: 3
ridge: 0.02
reps: 80
cases:
  - &one {label: one fit, sampling: none, loss: huber, noise: [&outliers {outliers: 0.1, scale: 10}, &t {student: 3}]}
  - &many {<<: *one, label: bagged, sampling: subsample, theta: 0.4, bags: 20}
  - {<<: *one, loss: squared, noise: *outliers}
  - {<<: *many, loss: squared, noise: *outliers}
  - {<<: *one, loss: squared, noise: *t, simulate: false}
  - {<<: *many, loss: squared, noise: *t, simulate: false}
plot:
  - {x: gamma, where: {noise: *outliers}, style: loss, yscale: log}
  - {x: gamma, where: {noise: *t}, style: loss, yscale: log}
quick: {n: 100, reps: 80, gamma: [0.15, 1.7]}
