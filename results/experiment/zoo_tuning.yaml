# @package _global_
# The search of experiment=published_rates, for the other models of experiment=zoo.
defaults: [zoo, _self_]
seed: 100
tuned:
  - train: {steps: 1000}
    eval: {split: validation, lengths: [8, 32, 128, 256], samples: 64}
grid:
  - - "model=kda_neg,kda_signed,gdn2,deltaproduct,rwkv7,hybrid_window,kda_pos,mamba2,mamba3,pd_ssm,\
      lstm,m2rnn,gdn_exact,slots,hybrid_slots,transformer_local,transformer_window"
    - level=aperiodic
    - train.lr=4e-3,8e-3
