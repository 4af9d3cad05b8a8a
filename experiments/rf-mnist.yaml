title: Double descent of random features on the MNIST profile
description: >-
  Figure 1 of Dabo and Bigot, with f(x) = x³. The paper does not give λ, the signal or the noise, so
  these values are ours. The surrogate features follow the limit. True cubic features lie above it
  at this size (c); rf-convergence shows that gap closing.
n: 300
test_n: 100
profile: mnist
activation: cube
width: [0.03, 0.2, 0.4, 0.6, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 2.5, 3]
sampling: none
ridge: [0.1, 1, 10]
features: [surrogate, exact]
judge: [test_error, train_error]
at: limit  # the paper's claim; at this size true features differ from it
plot:
  - {title: Test error, x: width, y: test_error, style: features, xscale: linear}
  - {title: Training error, x: width, y: train_error, style: features, xscale: linear}
  - title: Simulation over theory
    x: width
    y: test_error
    style: features
    relative_to: theory
    xscale: linear
  - {title: "Pixel variances of the digits 0 to 9", kind: profile, shape: [28, 28]}
quick: {reps: 10, width: [0.3, 1, 2]}
