# @package _global_
# Chosen by experiment=tuning; see docs/results.md.
train:
  lr: 2e-2
