# @package _global_
# How long a program of `general` can eigenvalues in [0, 1] learn, at each depth? The width stays
# the same, so a deeper model is larger.
defaults: [published, _self_]
model:
  match_parameters: null
tuned:
  - train: {steps: 6000, batch: 2400, drill: 0.0}
    eval: {lengths: [8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512]}
grid:
  - [model=gdn_pos, level=general, "model.layers=2,3,4,5,6"]
