# @package _global_
# Does training on all four levels help the two hard ones? A mixture gets no more steps than a
# single level.
defaults: [short_budget, _self_]
train:
  steps: 3000
  lr: 5e-3
eval:
  lengths: [16, 64, 256, 1024]
  samples: 64
grid:
  - [model=gdn_neg, &levels "level=[r_trivial,aperiodic,soluble,general],soluble,general", "seed=0,1,2"]
  - ["model=gdn_pos,deltaproduct,slots", *levels]
  - [model=transformer_rope, *levels, train.lr=2e-2]
