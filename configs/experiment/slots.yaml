# @package _global_
# A layer that is exact on task=strict at 64,000 assignments, from final answers alone.
defaults:
  - override /scale: tiny
  - override /model: slots
  - override /task: strict
train:
  supervision: answer
plot:
  slices: false
eval:
  lengths: [16, 256, 4096, 64000]
  samples: 128
grid:
  - ["level=general,aperiodic", "seed=0,1,2,3,4,5,6,7,8,9"]
  - ["level=r_trivial,soluble", "seed=0,1,2"]
