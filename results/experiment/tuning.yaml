# @package _global_
# Every trial behind the study's recipes, scored on validation programs at training lengths.
defaults:
  - override /scale: tiny
  - override /task: small
seed: 100
train:
  steps: 1000
  lr: 1e-2
  label_smoothing: 0.1
  review: 0.25
  decay: 0.4
eval:
  split: validation
  lengths: [16, 64, 256]
  samples: 64
plot:
  slices: false
model: {width: 64, layers: 2, feed_forward: 128}
grid:
  # The same three learning rates for each family, on the hardest level that it should learn.
  - ["model=gdn_neg,hybrid_neg", level=general, "train.lr=5e-3,1e-2,2e-2"]
  - ["model=transformer_rope,transformer_nope", level=aperiodic, "train.lr=5e-3,1e-2,2e-2"]
  # Depth for NoPE.
  - [model=transformer_nope, level=aperiodic, model.layers=4, model.width=48, model.feed_forward=32]
  - [model=transformer_nope, level=r_trivial, model.layers=3, model.feed_forward=48,
     train.steps=2000, train.batch=256]
  # With less review of short lengths.
  - [model=gdn_neg, "level=soluble,general", train.steps=1500, train.review=0.1]
  - [model=transformer_rope, level=aperiodic, train.review=0.1]
  - [model=transformer_rope, level=aperiodic, train.review=0.1, train.lr=3e-3, model.feed_forward=32,
     model.mixers.attention.heads=8, model.mixers.attention.rope_base=100.0,
     model.mixers.attention.rope_share=0.5]
  - [model=transformer_nope, level=aperiodic, train.review=0.1, train.lr=5e-3, model.layers=3,
     model.feed_forward=48]
  - ["model=transformer_rope,transformer_nope", level=r_trivial, train.review=0.1, train.lr=5e-3,
     train.steps=600]
