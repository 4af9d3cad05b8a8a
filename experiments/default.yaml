description: >-
  One sketch against a bagged ensemble. This is the spec that a command runs when it is given none.
gamma: {from: 0.1, to: 10, points: 13, scale: log}
bags: [1, 50]
reps: 20
quick: {n: 150, gamma: [0.1, 0.3, 1.5, 5]}
