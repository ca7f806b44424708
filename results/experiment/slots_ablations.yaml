# @package _global_
# experiment=slots on general and soluble, without one ingredient at a time.
defaults:
  - override /scale: tiny
  - override /model: slots
  - override /task: strict
train:
  supervision: answer
plot:
  slices: false
eval:
  lengths: [256, 4096, 64000]
  samples: 32
grid:
  - [+model.mixers.slots.rounds=false, &longer train.steps=4000]
  - [train.penalty=0, *longer]
  - [model.mixers.slots.noise=0, *longer]
  - ["train.lengths=[64]", *longer]
  - [level=soluble, +model.mixers.slots.rounds=false]
  - [level=soluble, model.mixers.slots.kept_angles=null]
  - [level=soluble, "train.stages=[]"]
