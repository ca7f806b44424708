# @package _global_
# The task and labels of experiment=slots, with 69 million tokens, over ten times its own. The recipe
# is the one that was tuned for gdn_neg on 16 variables.
defaults:
  - published
  - _self_
  - override /task: strict
train:
  supervision: answer
  steps: 19200
  head_start: 1
plot:
  metric: exact
  slices: false
eval:
  lengths: [16, 64, 256, 1024, 4096, 64000]
  samples: 32
grid:
  - ["model=gdn_neg,deltaproduct"]
