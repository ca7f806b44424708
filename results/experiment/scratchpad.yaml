# @package _global_
# Whether a scratchpad carries two models through `general`, which neither learns without one.
defaults:
  - override /scale: tiny
  - override /task: small
model:
  tuning: false
train:
  steps: 1500
  batch: 256
  lengths: [8, 16, 32, 64]
  final_share: 0.3
  label_smoothing: 0.1
  validation_samples: 0
eval:
  lengths: [16, 64, 256, 1024]
  samples: 64
plot:
  slices: false
grid:
  - [&models "model=transformer_window,gdn_pos", level=general, train.supervision=state, "seed=0,1"]
  - [*models, level=general, train.supervision=scratchpad, train.scratchpad_every=3, "seed=0,1"]
