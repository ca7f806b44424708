# @package _global_
# Which layers learn to multiply the elements of S5, with every prefix labelled.
defaults:
  - override /scale: tiny
  - override /task: group
model:
  tuning: false
train:
  supervision: written
  steps: 7000
  lengths: [64]
  label_smoothing: 0.1
  decay: 0.4
  final_share: 0.2
  # From all 120 elements at once, nothing is learned in this time. Transpositions come first.
  stages:
    - {length: 3, inputs: generators, until: 0.05}
    - {length: 6, inputs: generators, until: 0.1}
    - {length: 12, inputs: generators, until: 0.15}
    - {length: 24, inputs: generators, until: 0.2}
    - {length: 4, until: 0.55}
    - {length: 8, until: 0.65}
    - {length: 16, until: 0.72}
    - {length: 32}
eval:
  lengths: [4, 8, 16, 32, 64, 128, 256, 512, 1024]
  samples: 128
plot:
  slices: false
grid:
  # One layer, and no convolution with which to multiply a few neighbours.
  - [model=deltaproduct, model.layers=1, model.mixers.gdn.conv_size=1,
     "model.mixers.gdn.steps=1,4", "seed=0,1,2"]
  - [model=deltaproduct, model.layers=1, model.mixers.gdn.conv_size=1, "model.mixers.gdn.steps=2,3"]
  - ["model=gdn_neg,gdn_pos,deltaproduct,slots,transformer_rope"]
