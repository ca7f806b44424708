# @package _global_
# Chosen by experiment=tuning; see docs/quick-study.md.
train:
  lr: 2e-2
