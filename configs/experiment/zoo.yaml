# @package _global_
# The leaderboard: every model at one size and number of tokens, on the published task and loss.
# See docs/results.md.
defaults:
  - override /scale: laptop
  - override /task: paper
model:
  match_parameters: 90000
train:
  validate_every: 2500
eval:
  lengths: [16, 64, 128, 256, 512, 1024, 2048, 4096, 16384]
  assignments: 131072   # 256 programs at the training length, and 32 from 4,096
plot:
  slices: false
grid:
  - - &all "model=gdn_neg,kda_neg,kda_signed,gdn2,deltaproduct,rwkv7,hybrid_neg,hybrid_window,\
      gdn_pos,kda_pos,mamba2,mamba3,hybrid_pos,pd_ssm,lstm,m2rnn,gdn_exact,slots,hybrid_slots,\
      transformer_rope,transformer_nope,transformer_local,transformer_window"
    - level=r_trivial,aperiodic
  - [*all, level=soluble, task=strict]   # the published task has a shortcut there
  - [*all, level=general, "seed=0,1,2"]
tuned:
  - train: {steps: 5000, lr: 8e-3}
  - when: {level: aperiodic}   # as many tokens as on general, whose batch is twice as large
    train: {steps: 10000}
  # Models that can swap in one layer spare the first for reading statements.
  - when:
      level: general
      model: [gdn_neg, kda_neg, kda_signed, gdn2, deltaproduct, rwkv7, hybrid_neg, hybrid_window]
    model: {first_decay: 0.1}
  - when: {model: transformer_rope}   # as published
    model: {mixers: {attention: {rope_base: 500000.0, rope_share: 1.0}}}
  - when: {model: lstm}   # two layers have too many parameters
    model: {layers: 1, mixers: {lstm: {hidden_width: 96}}}
  # Chosen by experiment=published_rates and experiment=zoo_tuning.
  - when: {model: [hybrid_pos, kda_pos, mamba3, pd_ssm, slots]}
    train: {lr: 4e-3}
