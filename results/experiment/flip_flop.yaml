# @package _global_
# The flip-flop, for a recurrent model and a transformer.
defaults:
  - override /scale: tiny
  - override /task: flip_flop
model:
  tuning: false
train:
  steps: 600
  validation_samples: 0
eval:
  lengths: [64, 256, 1024, 4096]
  samples: 128
plot:
  slices: false
grid:
  - ["model=gdn_neg,transformer_rope", seed=0]
