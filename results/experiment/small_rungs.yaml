# @package _global_
# The first rungs of scale=small on a CPU, with a small batch and few steps.
defaults:
  - override /scale: small
train:
  steps: 500
  batch: 128
  warmup: 0.1
  decay: 0.2
  validation_samples: 0
eval:
  lengths: [8]
  samples: 32
plot:
  slices: false
