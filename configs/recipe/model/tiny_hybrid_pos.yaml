# @package _global_
# As for hybrid_neg; see docs/quick-study.md.
train:
  lr: 2e-2
