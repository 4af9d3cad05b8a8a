title: Subsampling rows and columns together
description: >-
  The risk of ten ridgeless members, over the shares θ of the rows and α of the columns that each
  takes. The ridge αγ = θ is the threshold. There is a valley on each side of it, and the star marks
  the deeper: few columns and all rows for γ = 2 on the left, and the same search at γ = 5 on the right.
r: 2
gamma: [2, 5]
bags: 10
cases:
  - {label: map, theta: [0.02, 1], column_share: [0.02, 1], simulate: false}
plot:
  - {kind: heatmap, x: theta, y: column_share, where: {gamma: 2}, xscale: linear, yscale: linear}
  - {kind: heatmap, x: theta, y: column_share, where: {gamma: 5}, xscale: linear, yscale: linear}
quick:
  plot: {kind: heatmap, x: theta, y: column_share, where: {gamma: 2}, xscale: linear, yscale: linear}
