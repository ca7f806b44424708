# @package _global_
# gdn_exact without one ingredient at a time.
defaults:
  - override /scale: tiny
  - override /task: small
  - override /model: gdn_exact
eval:
  lengths: [256, 1024, 4096, 16384, 64000]
  samples: 32
plot:
  slices: false
grid:
  - [model.mixers.exact.round_keys=false]
  - [model.mixers.exact.round_beta=false]
  - [train.penalty=0]
