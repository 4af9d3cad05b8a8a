title: Subsampling rows and columns together
description: >-
  The risk of ten ridgeless members, over the shares θ of the rows and α of the columns that each
  takes. The bright band is the threshold αγ = θ. There is a valley on each side of it, and the star
  marks the deeper. Wide data do best on some of the rows, and tall, noisy data on some of the columns.
bags: 10
theta: [0.02, 1]
column_share: [0.02, 1]
simulate: false
cases:
  - {gamma: 2, r: 2}
  - {gamma: 0.5, r: 0.7}
plot:
  - &map {kind: heatmap, x: theta, y: column_share, where: {gamma: 2}, xscale: linear, yscale: linear}
  - {<<: *map, where: {gamma: 0.5}}
quick: {plot: *map}
