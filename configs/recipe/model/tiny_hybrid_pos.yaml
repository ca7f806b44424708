# @package _global_
# As for hybrid_neg; see docs/results.md.
train:
  lr: 2e-2
