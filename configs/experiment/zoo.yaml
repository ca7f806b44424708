# @package _global_
# The leaderboard: every recurrent model at one size and budget, on task=small.
# Final answers are the only label. A model's own tuning is set aside: its learning rate alone
# differs, and experiment=zoo_tuning chose that.
defaults:
  - override /scale: tiny
  - override /task: small
model:
  tuning: false
  match_parameters: gdn_neg
train:
  supervision: answer
  steps: 1500
  batch: 256
  label_smoothing: 0.1
  review: 0.25
  decay: 0.5
  final_share: 0.2
  validation_samples: 0
eval:
  lengths: [16, 64, 256, 512, 1024, 2048, 4096, 16384]
  assignments: 65536
plot:
  slices: false
grid:
  - [&slow "model=gdn_neg,gdn_pos,kda_pos,deltaproduct,pd_ssm,gdn_exact,slots", train.lr=5e-3,
     level=general, "seed=0,1,2"]
  - [&fast "model=kda_neg,gdn2,rwkv7,mamba2,lstm", train.lr=1e-2, level=general, "seed=0,1,2"]
  - ["model=hybrid_neg,hybrid_window", train.lr=1e-2, level=general, "seed=0,1,2"]
  - [*slow, train.lr=5e-3, "level=r_trivial,aperiodic", train.steps=750, seed=0]
  - [*fast, train.lr=1e-2, "level=r_trivial,aperiodic", train.steps=750, seed=0]
  - [*slow, train.lr=5e-3, level=soluble, seed=0]
  - [*fast, train.lr=1e-2, level=soluble, seed=0]
