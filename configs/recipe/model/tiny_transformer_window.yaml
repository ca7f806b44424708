# @package _global_
# Chosen by experiment=zoo_tuning; see docs/leaderboard.md.
train:
  lr: 2e-2
