# @package _global_
# Modular arithmetic, trained on up to 20 numbers and tested on up to 128.
defaults:
  - override /scale: tiny
  - override /task: modular
train:
  steps: 2000
  batch: 512
  lengths: [2, 3, 5, 10, 20]
  review: 0.25
  final_share: 0.4
  label_smoothing: 0.1
  validation_samples: 0
eval:
  lengths: [5, 20, 32, 64, 128]
plot:
  slices: false
grid:
  - ["model=gdn_neg,gdn_pos", "task.brackets=false,true", seed=0]
