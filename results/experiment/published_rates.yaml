# @package _global_
# The search behind the learning rates of experiment=published: the same short trials for every
# model. The higher rung wins, and then the higher `variable` score, averaged over these lengths.
defaults: [published, _self_]
seed: 100
tuned:
  - train: {steps: 1000}
    eval: {split: validation, lengths: [8, 32, 128, 256], samples: 64}
grid:
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=aperiodic
    - train.lr=4e-3,8e-3
