# @package _global_
# Recall against the number of live variables, after training with at most 16.
# On r_trivial each answer stands in a declaration, so a model needs only to keep it and to find it
# by its name.
defaults:
  - override /scale: tiny
  - override /task: growing
  - override /level: r_trivial
task:
  asked: 14
  values: 50
model:
  tuning: false
  feed_forward: 32
train:
  supervision: answer
  steps: 2000
  lengths: [16]
  lr: 5e-3
  decay: 0.3
  label_smoothing: 0.0
  review: 0.0
  promote_at: 0.8
  final_share: 0.3
  # Attention finds little gradient towards matching three letters at once, so names grow by degrees.
  stages:
    - {length: 3, live: [4, 6], spelling: 1, turnover: 0}
    - {length: 3, live: [8, 12], spelling: 1, turnover: 0}
    - {length: 3, spelling: 2, letters: 6}
    - {length: 3, letters: 4}
eval:
  lengths: [16, 512]
  live: [4, 8, 16, 32, 64, 128, 256, 512, 1024]
  samples: 32
plot:
  metric: variable
  slices: false
grid:
  # The recurrent layer of this hybrid starts by forgetting within a few tokens, so attention must learn.
  - [model=hybrid_neg, &taps model.mixers.gdn.conv_size=5, "model.mixers.gdn.decay_init=[1.0,2.0]",
     &one model.mixers.attention.heads=1, &wide model.mixers.attention.head_width=64,
     &seeds "seed=0,1,2"]
  - [model=transformer_local, *one, *wide, model.mixers.local.heads=4,
     model.mixers.local.head_width=16, *seeds]
  - [model=hybrid_neg, *taps, *one, *wide]
  - ["model=gdn_neg,gdn_pos,deltaproduct", *taps]
  - [model=gdn_neg, *taps, model.mixers.gdn.heads=1, model.mixers.gdn.key_width=128,
     model.mixers.gdn.value_width=64]
  - [model=slots, model.mixers.slots.window=5]
  - [model=transformer_rope, model.mixers.attention.rope_share=0.5]
