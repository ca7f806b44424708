# @package _global_
# Does RoPE hold beyond its training length because packed windows show it long distances? A last
# phase on windows of two sizes, and a control that takes the same steps on single programs.
# Its parents come from `statebench sweep experiment=published out=sweeps/published`.
defaults: [published, _self_]
tuned:
  - train: {steps: 300, batch: 8192, schedule: mixed, lr: 2e-3, warmup: 0.1, validation_samples: 0}
    eval: {lengths: [256, 512, 1024, 2048, 2560, 4096], samples: 64, attention_budget: null}
grid:
  - [model=transformer_rope, level=r_trivial, &windows "train.window=null,2048,8192",
     train.init_from=sweeps/published/runs/transformer_rope-r_trivial-0-*]
  - [model=transformer_rope, level=aperiodic, *windows,
     train.init_from=sweeps/published/runs/transformer_rope-aperiodic-0-*]
