title: True cubic features reach the limit slowly
description: >-
  The MNIST profile is tiled, so that n, m and d grow together and the limit stays the same. The
  surrogate is on it throughout. True features lie above it, because the cube magnifies the spread
  of the rows' lengths, and that gap closes as the sizes grow.
activation: cube
width: 1.5
sampling: none
ridge: 0.1
reps: 40
judge: [test_error]
at: limit  # the gap at each size is what the figure shows
cases:
  - &exact {label: true features, n: 300, profile: {name: mnist, tile: 1}}
  - {<<: *exact, n: 600, profile: {name: mnist, tile: 2}}
  - {<<: *exact, n: 1200, profile: {name: mnist, tile: 4}}
  - {<<: *exact, n: 2400, profile: {name: mnist, tile: 8}, reps: 20}
  - &surrogate {<<: *exact, label: surrogate, features: surrogate}
  - {<<: *surrogate, n: 600, profile: {name: mnist, tile: 2}}
  - {<<: *surrogate, n: 1200, profile: {name: mnist, tile: 4}}
  - {<<: *surrogate, n: 2400, profile: {name: mnist, tile: 8}, reps: 20}
plot:
  - {x: n, y: test_error, relative_to: theory, xscale: log}
quick:
  reps: 10
  cases: [*exact, *surrogate]
