title: What does a non-linear target do to the best θ?
description: >-
  To least squares, the part of the target that is not linear is noise. With a linear target a stronger
  signal calls for larger bags. Under relu that part grows with the signal, and under tanh or the sign
  the linear part stops growing, so the best θ levels off.
n: 200
gamma: 1.5
sampling: subsample
theta: best
bags: 20
r: [0.5, 1, 2, 4, 8]
link: [identity, relu, tanh, sign]
reps: 40
plot:
  - {x: r, y: theta_used}
  - {x: r, yscale: log}
quick: {n: 100, r: [1, 4], link: tanh, bags: 4}
