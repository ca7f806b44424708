# @package _global_
# What longer, mixed_levels and mixed_formats share: one size and a short budget on task=small.
# Final answers are the only label, and a model's own tuning is set aside.
defaults:
  - override /scale: tiny
  - override /task: small
model:
  tuning: false
  match_parameters: gdn_neg
train:
  supervision: answer
  steps: 1500
  batch: 256
  label_smoothing: 0.1
  review: 0.25
  decay: 0.5
  final_share: 0.2
  validation_samples: 0
eval:
  lengths: [16, 64, 256, 512, 1024, 2048, 4096, 16384]
  assignments: 65536
plot:
  slices: false
