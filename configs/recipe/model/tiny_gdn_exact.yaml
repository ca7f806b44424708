# @package _global_
# Chosen on long validation programs; see docs/horizon.md. Rounding makes length free, and short
# programs give it steadier gradients than long ones, so training stops at 32 assignments.
train:
  steps: 2000
  batch: 384
  lengths: [8, 16, 32]
  weight_decay: 0.0
