title: Test rows from another mixture, and rows that are not alike
description: >-
  Left: ridge trained on all ten digits, and tested on one. The digit 1 varies in a few central
  pixels that other digits use too, and is the easiest of the three. Right: the MNIST profile has
  fewer effective coordinates than a constant one of the same mean, and is easier.
n: 300
r: 3
sampling: none
ridge: {from: 0.001, to: 100, points: 11, scale: log}
cases:
  - {label: all digits, profile: mnist}
  - label: digit 0
    profile: mnist
    test_profile: {name: mnist, shares: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0]}
  - label: digit 1
    profile: mnist
    test_profile: {name: mnist, shares: [0, 1, 0, 0, 0, 0, 0, 0, 0, 0]}
  - {label: constant profile, gamma: 2.61333333333}  # 784/300
plot:
  - {title: The test mixture, x: ridge, where: {label: [all digits, digit 0, digit 1]}}
  - {title: The training profile, x: ridge, where: {label: [all digits, constant profile]}}
quick: {reps: 20, ridge: [0.01, 1, 100]}
