# Enough to see that a model answers at all. standard.yaml explains the keys.
lengths: [20, 40, 80]
texts: [1]
distinct: [10, 20]
rules: [1, 3, 10]
