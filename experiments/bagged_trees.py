"""The plugin of the experiment `bagged-trees`."""

from sklearn.tree import DecisionTreeRegressor

tree = DecisionTreeRegressor(min_samples_leaf=3)
