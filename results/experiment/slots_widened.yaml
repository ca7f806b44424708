# @package _global_
# experiment=slots on general, in other wordings, under hard filler, and below attention.
defaults:
  - override /scale: tiny
  - override /model: slots
  - override /task: strict
train:
  supervision: answer
  steps: 1500
  final_share: 0.3
plot:
  slices: false
eval:
  lengths: [256, 4096, 64000]
  samples: 32
grid:
  # A window must reach from a statement's target to its source.
  - ["format=spreadsheet,rooms,cubes,ruler", model.mixers.slots.window=8]
  - [format=lights, model.mixers.slots.window=12]
  # It must also reach back to the words that cancel a statement.
  - [model.mixers.slots.window=5, "task.filler_shares=[0,0.5]", task.filler_difficulty=hard,
     "eval.filler_shares=[0.9]", eval.filler_difficulty=hard, eval.samples=16]
  - [model=hybrid_slots]
