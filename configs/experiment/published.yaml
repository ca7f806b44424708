# @package _global_
# The paper's six models at scale=laptop, with its task, loss and score, on the ladder.
# See docs/results.md.
defaults:
  - override /scale: laptop
  - override /task: paper
model:
  match_parameters: 90000
train:
  validate_every: 2500
eval:
  samples: 184   # at every length, that leaves at least 32 for each number of variables
plot:
  metric: choice
  slices: false
grid:
  - [&six "model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope",
     "level=r_trivial,aperiodic,soluble"]
  - [*six, level=general, "seed=0,1,2"]
tuned:
  - when: {level: [r_trivial, aperiodic]}
    eval: {lengths: [8, 32, 128, 256, 512, 1024, 2048, 4096, 16384, 64000]}
  - when: {level: soluble}   # its increments are swaps in disguise, so it trains as general does
    train: {batch: 4800, drill: 0.7}
    eval: {lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 4096, 16384]}
  - when: {level: general}
    eval: {lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192]}
  - when: {level: r_trivial}
    train: {steps: 2500}
  # Without positions it is slow to tell 16 names apart.
  - when: {level: r_trivial, model: transformer_nope}
    train: {steps: 12000}
  - when: {level: aperiodic, model: transformer_nope}
    train: {steps: 20000}
  # Models that can swap in one layer spare the first for reading statements.
  - when: {level: [soluble, general], model: [gdn_neg, hybrid_neg]}
    model: {first_decay: 0.1}
  - when: {model: transformer_rope}   # as published
    model: {mixers: {attention: {rope_base: 500000.0, rope_share: 1.0}}}
  # Chosen by experiment=published_rates.
  - when: {model: [gdn_neg, gdn_pos, hybrid_neg, transformer_rope, transformer_nope]}
    train: {lr: 8e-3}
  - when: {model: hybrid_pos}
    train: {lr: 4e-3}
