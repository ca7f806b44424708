# @package _global_
# The paper's six models on the easier task=small, at scale=tiny. It is quick.
defaults:
  - override /scale: tiny
  - override /task: small
train:
  steps: 1500
  # The defaults of these three were chosen for gdn_neg on long programs, which would favour it.
  label_smoothing: 0.1
  review: 0.25
  decay: 0.4
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 16384, 64000]
  assignments: 65536
  attention_budget: 1.5e12
plot:
  slices: false
grid:
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=general
    - seed=0,1,2
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=r_trivial
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=aperiodic
    - train.steps=3000   # NoPE needs them, and every model gets the same
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=soluble
    - eval.attention_budget=5.5e12   # longer statements; this still reaches 2,048
