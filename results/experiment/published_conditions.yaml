# @package _global_
# The published task, loss and score, with the tiny model and its recipe.
defaults:
  - study
  - _self_
  - override /task: paper
model:
  mixers:
    gdn: {heads: 4, key_width: 16, value_width: 16}
train:
  supervision: all
plot:
  metric: choice
grid: [[]]
