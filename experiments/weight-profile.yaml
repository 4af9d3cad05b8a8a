title: When should the neurons favour the signal's columns?
description: >-
  Tanh features of 400 columns. A matched neuron has 85% of its variance on the first 100. If the
  signal is there, matching does the work of several times as many even neurons. If it is spread
  over all the columns, matching does harm. Half of each has two thirds of the gain, and a third of the harm.
n: 300
d: 400
r: 2
sigma: 0.5
sampling: none
ridge: 0.05
width: [0.1, 0.2, 0.4, 0.8, 1.5, 3]
signal: [{top: 100}, random]
reps: 30
cases:
  - {label: even neurons}
  - {label: all matched, weight_profile: {file: weight-profile.matched.csv}}
  - {label: half of each, weight_profile: {file: weight-profile.mixed.csv}}
plot:
  - {title: The signal is on those 100 columns, where: {signal: {top: 100}}, x: width, xscale: log}
  - {title: The signal is on all 400, where: {signal: random}, x: width, xscale: log}
quick: {width: [0.2, 1.5]}
