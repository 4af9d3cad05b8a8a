title: Bagging removes the variance over the members, and nothing else
description: >-
  The risk of ridgeless members on 60% of the rows, split into its three sources. The spike at the
  threshold is all variance over the members, and fifty bags divide that by fifty. The squared bias
  and the variance over the data are the same in both panels.
n: 200
gamma: [0.1, 0.2, 0.3, 0.4, 0.9, 1.3, 2, 3, 5]
r: 2
sampling: subsample
theta: 0.6
bags: [1, 50]
reps: 40
judge: [squared_bias, data_variance, member_variance]
plot:
  - {title: One member, x: gamma, stack: sources, where: {bags: 1}, xscale: log, ylim: [0, 12]}
  - {title: Fifty members, x: gamma, stack: sources, where: {bags: 50}, xscale: log, ylim: [0, 12]}
quick: {n: 100, gamma: [0.2, 2], reps: 30}
