# @package _global_
# Parity, with every prefix labelled. The recurrent models have one layer.
defaults:
  - override /scale: tiny
  - override /task: group
task:
  group: Z2
model:
  tuning: false
train:
  supervision: written
  steps: 1500
  lengths: [4, 8, 16, 32, 64, 128, 256]
  final_share: 0.3
  gate_lr_factor: 8.0   # brings beta close to 2
eval:
  lengths: [16, 64, 256, 1024, 4096, 16384, 64000]
  samples: 128
  attention_budget: 1.5e12
plot:
  slices: false
grid:
  # A convolution makes a key depend on its neighbours, and then two reflections do not quite cancel.
  - ["model=gdn_neg,gdn_pos,deltaproduct", model.layers=1, model.mixers.gdn.conv_size=1,
     "seed=0,1,2,3,4"]
  - ["model=gdn_neg,gdn_pos,deltaproduct,slots", model.layers=1, "seed=0,1,2"]
  - [model=transformer_rope]
