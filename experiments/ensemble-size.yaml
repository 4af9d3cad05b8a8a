title: How many bags are enough
description: >-
  The risk exceeds the infinite ensemble's by a term in 1/B, which is largest near the threshold.
  Fifty bags are within 1% of it at γ = 1.5 and 4, and over 4% above it at γ = 0.8.
gamma: [0.3, 0.8, 1.5, 4]
r: 2
theta: 0.6
bags: [1, 2, 5, 10, 20, 50, 100, inf]
plot:
  - {x: bags, y: risk, yscale: log}
  - {x: bags, y: risk, where: {bags: [10, 20, 50, 100]}, relative_to: {bags: inf}, xscale: log}
quick: {n: 120, reps: 20, gamma: [0.3, 1.5, 4]}
