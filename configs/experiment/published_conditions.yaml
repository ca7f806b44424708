# @package _global_
# The published task, loss and score, with the tiny model and its recipe.
defaults:
  - study
  - _self_
  - override /task: paper
  - override /recipe/task: null
  - override /recipe/task_cell: null
train:
  supervision: all
plot:
  metric: choice
grid: [[]]
