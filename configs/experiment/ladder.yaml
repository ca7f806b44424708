# @package _global_
# Does one ladder teach every model what it can learn? All settings are the defaults but the number
# of steps, which keeps each run under ten minutes on one core. See docs/ladder.md.
eval:
  split: validation
  lengths: [256]
  samples: 128
train:
  validation_samples: 0
plot:
  slices: false
grid:
  - [&trackers "model=gdn_neg,kda_neg,gdn2,deltaproduct,rwkv7,hybrid_neg", level=general,
     train.steps=3000, &seeds "seed=100,101,102"]
  - [*trackers, level=aperiodic, train.steps=1800, *seeds]
  - [*trackers, level=r_trivial, train.steps=1000, *seeds]
  - ["model=gdn_pos,mamba2", level=aperiodic, train.steps=1800, *seeds]
  - ["model=gdn_pos,mamba2", level=r_trivial, train.steps=1000, *seeds]
  - [model=transformer_rope, "level=r_trivial,aperiodic", train.steps=4000, *seeds]
