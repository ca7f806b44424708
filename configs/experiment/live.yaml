# @package _global_
# Accuracy against the number of live variables, after training with at most 16.
defaults:
  - override /task: growing
  - override /level: aperiodic
  - override /recipe/model: null
task:
  asked: 8
train:
  supervision: answer
  steps: 4000
  batch: 256
  label_smoothing: 0.1
  review: 0.25
  final_share: 0.25
  # Attention finds no gradient towards matching three letters at once, so names grow by degrees.
  stages:
    - {length: 4, live: [4, 5], spelling: 1}
    - {length: 8, live: [5, 8], spelling: 1}
    - {length: 8, spelling: 2, letters: 6}
    - {length: 8, letters: 4}
    - {length: 16, letters: 8}
    - {length: 32}
    - {length: 64}
    - {length: 128}
eval:
  lengths: [256]
  live: [4, 8, 16, 32, 64, 128, 256, 512, 1024]
  samples: 64
plot:
  metric: variable
  slices: false
grid:
  - ["model=gdn_neg,gdn_pos,deltaproduct,hybrid_neg", model.mixers.gdn.conv_size=8,
     model.mixers.gdn.heads=2, model.mixers.gdn.key_width=32, model.mixers.gdn.value_width=32]
  - [model=slots, model.mixers.slots.window=8]
  - [model=transformer_rope, model.mixers.attention.rope_share=0.5, model.mixers.attention.rope_base=1000]
