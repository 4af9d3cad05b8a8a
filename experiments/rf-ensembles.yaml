title: Members with random features of their own
description: >-
  Ridgeless tanh features on all rows. Members that share W are all the same fit, so only independent
  features lower the peak at m = n. On the right 3n features in all are split among B members, each at
  its best penalty: one wide member does best, as Ruben, Tong, Chaudhry and Pehlevan found.
n: 300
gamma: 0.5
sampling: none
test_n: 200
reps: 30
cases:
  - {label: shared W, width: &widths [0.1, 0.3, 0.5, 0.7, 0.9, 1.3, 2, 3], bags: 10}
  - {label: independent W, width: *widths, bags: 10, feature_draw: independent}
  - &split {label: 3n features in all, feature_draw: independent, ridge: best, bags: 1, width: 3}
  - {<<: *split, bags: 2, width: 1.5}
  - {<<: *split, bags: 3, width: 1}
  - {<<: *split, bags: 5, width: 0.6}
  - {<<: *split, bags: 10, width: 0.3}
  - {<<: *split, bags: 30, width: 0.1}
plot:
  - {title: Ten members, x: width, where: {label: [shared W, independent W]}, xscale: log, ylim: [0, 6]}
  - {title: "3n features in all, at the best λ", x: bags, where: {label: 3n features in all}}
quick:
  reps: 10
  cases:
    - {width: [0.3, 2], bags: 3, feature_draw: [shared, independent]}
  plot: {x: width}
