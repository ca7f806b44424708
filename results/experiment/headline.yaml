# @package _global_
# Gated DeltaNet on the quick variant, with the defaults of scale=tiny.
defaults:
  - override /scale: tiny
  - override /task: small
grid:
  - [model=gdn_neg, level=general, "seed=0,1,2"]
  - [model=gdn_pos, "level=general,aperiodic"]
