# @package _global_
# With no convolution, it is slow to learn what a statement is. See docs/leaderboard.md.
train:
  steps: 6000
  batch: 384
  lr: 2e-2
  lengths: [4, 8, 16, 32, 64, 128, 256]
  label_smoothing: 0.1
  review: 0.25
  decay: 0.4
