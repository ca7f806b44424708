# @package _global_
# What each model learns of the published task on the ladder. On `general`, all but rwkv7 keep the
# training of the other levels.
# The number of steps keeps each run under ten minutes on one core.
eval:
  split: validation
  lengths: [256]
  samples: 128
train:
  validation_samples: 0
plot:
  slices: false
grid:
  - [&reflecting "model=gdn_neg,kda_neg,gdn2,deltaproduct,hybrid_neg", level=general,
     train.steps=3000, train.batch=2400, train.drill=0, model.first_decay=0,
     &seeds "seed=100,101,102"]
  - [model=rwkv7, level=general, train.steps=4200, *seeds]
  - [*reflecting, level=aperiodic, train.steps=1800, *seeds]
  - [model=gdn_pos, level=aperiodic, train.steps=1800, *seeds]
  - [model=rwkv7, level=aperiodic, train.steps=2200, *seeds]
  - [model=mamba2, level=aperiodic, train.steps=4000, *seeds]
  - [model=transformer_rope, level=aperiodic, train.steps=5000, *seeds]
  - [*reflecting, level=r_trivial, train.steps=1000, *seeds]
  - ["model=rwkv7,gdn_pos,mamba2", level=r_trivial, train.steps=1000, *seeds]
  - [model=transformer_rope, level=r_trivial, train.steps=2500, *seeds]
