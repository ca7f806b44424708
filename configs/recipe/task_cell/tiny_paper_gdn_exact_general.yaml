# @package _global_
# As in recipe/task, for a model whose file has sizes of its own.
model:
  mixers:
    exact: {key_width: 32, value_width: 32}
