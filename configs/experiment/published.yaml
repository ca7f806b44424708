# @package _global_
# The published study on a laptop: its task, its loss and its score. See docs/results.md.
defaults:
  - override /scale: laptop
  - override /task: paper
plot:
  metric: choice
  slices: false
grid:
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=r_trivial,aperiodic,soluble,general
  - [model=gdn_neg, level=general, "seed=1,2"]
