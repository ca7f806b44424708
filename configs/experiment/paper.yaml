# @package _global_
# The published study at its full size: six models on four levels. It needs GPUs.
defaults:
  - override /scale: paper
  - override /task: paper
plot:
  metric: choice
grid:
  - - model=transformer_rope,transformer_nope,gdn_pos,gdn_neg,hybrid_pos,hybrid_neg
    - level=r_trivial,aperiodic,soluble,general
