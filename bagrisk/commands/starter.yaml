title: One sketch against a bagged ensemble

# The data: y = Xβ + noise, with n rows and d = γn columns.
n: 400
gamma: {from: 0.1, to: 10, points: 13, scale: log}
r: 1                  # length of β
sigma: 1              # standard deviation of the noise
covariance: identity  # or {eigenvalues: [2, 1]}, {ar1: 0.5}, {power_law: 1}, {file: PATH}
signal: random        # or {energy: [0.9, 0.1]}, {top: 10}, {sparse: 0.1}, {file: PATH}
entries: gaussian     # or rademacher, student
noise: gaussian       # or {student: 3}, {outliers: 0.1, scale: 10}

# The estimator: the mean of B fits, each on a sample of the rows.
sampling: bernoulli   # or subsample, multinomial, jackknife, exponential, orthogonal, gaussian, none
theta: 0.6            # share of the rows in a bag, or best
ridge: 0              # each member's penalty, or best
lasso: 0              # its penalty on absolute values, or best
loss: squared         # or huber; or logistic, with response: logistic and no sigma or noise

# The simulation.
reps: 20
seed: 0
judge: [risk]         # the metrics that compare judges

# Each case overrides the settings above.
cases:
  - {bags: [1, 50]}
  - {bags: inf, simulate: false}  # a curve only

# One entry for each panel of the figure.
plot:
  - {x: gamma, y: risk}
  - {x: gamma, y: [bias, variance], where: {bags: 50}}

# For a paper: {size: [6.5, 2.6], font: serif, font_size: 8, legend: inside, footer: false}
figure: {legend: below}
