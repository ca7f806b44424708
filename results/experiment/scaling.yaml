# @package _global_
# The horizon of gdn_neg on `general` as training goes on, at three widths.
defaults:
  - override /scale: tiny
  - override /task: small
train:
  steps: 1500
  keep_every: 250
  validate_every: 50
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048]
  samples: 64
plot:
  slices: false
grid:
  - [model=gdn_neg, level=general, "model.width=32,64,128", seed=0]
