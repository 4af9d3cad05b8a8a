title: Equal weights make the best single sketch
description: >-
  At the same θ, a multinomial sketch is a little worse than a Bernoulli one below the threshold, and
  the same above it. Leaving one row out changes nothing in the limit, so those two curves coincide.
gamma: {from: 0.1, to: 10, points: 25, scale: log}
r: 5
sigma: 5
sampling: [bernoulli, multinomial, none, jackknife]
plot:
  - title: Two sketches at θ = 1 − 1/e
    where: {sampling: [bernoulli, multinomial]}
    yscale: log
    ylim: [2, 400]
  - title: All rows against the jackknife
    where: {sampling: [none, jackknife]}
    yscale: log
    ylim: [2, 400]
quick: {n: 120, reps: 20, gamma: [0.1, 0.35, 2, 6]}
