title: With subsampled columns, the eigenvalues do not settle the risk
description: >-
  Wu and Sun ask what feature subsampling does under correlated features. Here one spectrum, that of
  AR(1) with ρ = 0.8 in 40 steps, stands on the diagonal, in the AR(1) basis and in a random basis.
  On all the columns the three are one. With fewer, correlated columns stand in for those left out,
  and uncorrelated ones cannot.
gamma: 0.5
r: 2
theta: 0.6
sampling: subsample
column_share: [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 1]
bags: [1, 4]
reps: 60
cases:
  - label: diagonal
    covariance:
      eigenvalues: &spectrum [
        8.65, 7.03, 5.11, 3.62, 2.61, 1.94, 1.48, 1.17, 0.942, 0.776, 0.651, 0.555, 0.48, 0.42,
        0.372, 0.332, 0.299, 0.271, 0.248, 0.228, 0.212, 0.197, 0.185, 0.174, 0.164, 0.156,
        0.149, 0.142, 0.137, 0.132, 0.128, 0.124, 0.121, 0.119, 0.116, 0.115, 0.113, 0.112,
        0.112, 0.111]
  - {label: AR(1), covariance: {ar1: 0.8}}
  - {label: rotated at random, covariance: {eigenvalues: *spectrum, rotate: true}}
plot:
  - {title: One member, x: column_share, where: {bags: 1}, xscale: linear}
  - {title: Four members, x: column_share, where: {bags: 4}, xscale: linear}
quick:
  n: 160
  column_share: 0.5
  plot: {x: bags}
