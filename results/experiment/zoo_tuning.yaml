# @package _global_
# The same three learning rates for every model of experiment=zoo, on validation programs.
defaults: [zoo, _self_]
seed: 100
eval:
  split: validation
  lengths: [16, 64, 256, 1024]
  samples: 64
grid:
  - - model=kda_neg,gdn2,rwkv7,pd_ssm,gdn_neg,deltaproduct,kda_pos,gdn_pos,mamba2,lstm,gdn_exact,slots
    - &rates train.lr=5e-3,1e-2,2e-2
  - ["model=hybrid_neg,hybrid_window", *rates]
  - [model=transformer_window, level=aperiodic, *rates]
