# @package _global_
# One wide layer learns sooner than two narrow ones. See docs/leaderboard.md.
model:
  layers: 1
  mixers:
    lstm: {hidden_width: 192}
train:
  steps: 7000
  batch: 384
  lr: 1e-2
  lengths: [4, 8, 16, 32, 64, 128, 256]
  label_smoothing: 0.1
  review: 0.25
  decay: 0.4
