title: Time to fit one sketch
description: >-
  Drawing the sketch and solving it, with nothing shared between fits. A row sampling's time
  includes forming the Gram matrix of all rows and checking its block's condition. An orthogonal
  sketch also needs a QR factorisation. Times differ from run to run.
n: [400, 600, 800]
gamma: 1.2
r: 5
sigma: 5
sampling: [bernoulli, orthogonal, multinomial]
bags: 1
timed: true
reps: 100
plot:
  - {kind: table, x: n, y: seconds}
quick: {n: [100, 150, 200], reps: 3}
