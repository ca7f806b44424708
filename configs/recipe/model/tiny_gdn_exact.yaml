# @package _global_
# Chosen on long validation programs; see docs/horizon.md.
train:
  review: 0.5         # short programs give the rounded layer steadier gradients
  weight_decay: 0.0
  label_smoothing: 0.1
  decay: 0.4
