# @package _global_
# Chosen by experiment=zoo_tuning; see docs/leaderboard.md.
train:
  lr: 5e-3
