# @package _global_
# The trials behind the defaults of scale=tiny, scored on long validation programs.
defaults:
  - override /scale: tiny
  - override /task: small
seed: 101
train:
  steps: 3000
eval:
  split: validation
  lengths: [1024, 2048, 4096]
  samples: 48
plot:
  slices: false
grid:
  - ["seed=101,102"]
  - [train.label_smoothing=0.6]
  - [train.label_smoothing=0.1, train.weight_decay=0.1]
  - [train.label_smoothing=0.1, train.weight_decay=0, train.lr=2e-2,
     "model.mixers.gdn.decay_init=[1e-4,1e-4]"]
