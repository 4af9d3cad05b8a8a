title: True cubic features reach the limit slowly
description: >-
  The MNIST profile is tiled, so that n, m and d grow together and the limit stays the same. The
  surrogate is on it throughout. True features are above it by a gap that falls about as 1/n: the
  cube magnifies the spread of the rows' lengths.
activation: cube
width: 2
sampling: none
ridge: 1
features: [surrogate, exact]
reps: 40
judge: [test_error]
cases:
  - {label: x³, n: 300, profile: {name: mnist, tile: 1}}
  - {label: x³, n: 600, profile: {name: mnist, tile: 2}}
  - {label: x³, n: 1200, profile: {name: mnist, tile: 4}}
  - {label: x³, n: 2400, profile: {name: mnist, tile: 8}, reps: 20}
plot:
  - {x: n, y: test_error, style: features, relative_to: theory, xscale: log}
quick:
  reps: 10
  cases:
    - {label: x³, n: 150, profile: {name: mnist, tile: 1}}
    - {label: x³, n: 300, profile: {name: mnist, tile: 2}}
