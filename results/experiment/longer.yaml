# @package _global_
# Does a short spell on longer programs move the horizon? A control takes the same steps at 256.
# Its parents come from `statebench sweep experiment=mixed_levels out=sweeps/mixed_levels`.
defaults: [short_budget, _self_]
train:
  steps: 200
  batch: 4096
  length_cap: 2048
  lr: 1e-3
  warmup: 0.1
  decay: 0.9
eval:
  lengths: [256, 512, 1024, 2048, 4096, 8192, 16384]
  samples: 64
  attention_budget: 1.5e12
grid:
  - [model=gdn_neg, seed=0, &both "train.lengths=[256],[2048]",
     train.init_from=sweeps/mixed_levels/runs/gdn_neg-general-0-*]
  - [model=gdn_neg, seed=1, *both, train.init_from=sweeps/mixed_levels/runs/gdn_neg-general-1-*]
  - [model=gdn_neg, seed=2, *both, train.init_from=sweeps/mixed_levels/runs/gdn_neg-general-2-*]
  - [model=gdn_pos, *both, train.init_from=sweeps/mixed_levels/runs/gdn_pos-general-0-*]
  - [model=deltaproduct, *both, train.init_from=sweeps/mixed_levels/runs/deltaproduct-general-0-*]
  - [model=slots, *both, train.init_from=sweeps/mixed_levels/runs/slots-general-0-*]
  - [model=transformer_rope, *both,
     train.init_from=sweeps/mixed_levels/runs/transformer_rope-general-0-*]
