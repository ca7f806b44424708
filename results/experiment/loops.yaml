# @package _global_
# The length of `general` that a transformer of two layers learns, against its loops.
defaults:
  - override /scale: tiny
  - override /task: small
model:
  tuning: false
train:
  steps: 1500
  batch: 256
  lengths: [4, 8, 16, 32, 64]
  validation_samples: 0
eval:
  lengths: [4, 6, 8, 12, 16, 24, 32, 48, 64, 128]
  samples: 128
plot:
  slices: false
grid:
  - [model=transformer_rope, level=general, "model.loops=1,2,4", "seed=0,1"]
