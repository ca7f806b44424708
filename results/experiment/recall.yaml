# @package _global_
# Associative recall against the size of the state.
defaults:
  - override /scale: tiny
  - override /task: recall
train:
  steps: 1500
  batch: 512
  lengths: [4, 8, 16, 32, 64, 128]
  review: 0.25
  final_share: 0.4
  label_smoothing: 0.1
  validation_samples: 0
eval:
  lengths: [4, 8, 16, 32, 64, 128, 256]
  samples: 128
plot:
  metric: variable
  slices: false
grid:
  - [model=gdn_neg, model.mixers.gdn.heads=1, "model.mixers.gdn.key_width=16,32,64", seed=0]
