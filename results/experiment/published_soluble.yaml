# @package _global_
# Can a small model be led to read the last increments of `soluble`, which works at any length?
# Every run ends on the whole published task, and is scored on validation programs.
defaults: [published, _self_]
seed: 100
tuned:
  - train: {steps: 6000, batch: 2400, lr: 8e-3, drill: 0.0, final_share: 0.35}
    eval: {split: validation, lengths: [32, 256, 16384], samples: 96}
grid:
  # The control, and a layer that can add by rotating.
  - ["model=gdn_pos,mamba3", level=soluble]
  - [model=gdn_pos, level=soluble, train.steps=18000, train.final_share=0.8]
  # Half of the programs need real sums.
  - [model=gdn_pos, level=soluble, "task=[strict,paper]"]
  # Real sums first.
  - - model=gdn_pos
    - level=soluble
    - "train.stages=[\
      {length:4,variables:[2,4],increments:independent,spread:4,until:0.05},\
      {length:4,variables:[2,4],increments:independent,spread:10,until:0.1},\
      {length:4,variables:[2,4],increments:independent,spread:20,until:0.2},\
      {length:4,variables:[2,4],increments:independent,spread:40,until:0.3},\
      {length:4,variables:[2,4],increments:independent,spread:70,until:0.4},\
      {length:4,increments:independent}]"
  # Small increments, in programs that are too long for it to follow their swaps.
  - - model=gdn_pos
    - level=soluble
    - "train.stages=[\
      {length:48,resets:[1,2],spread:4,hold:true,until:0.1},\
      {length:48,resets:[1,2],spread:10,hold:true,until:0.25},\
      {length:48,resets:[1,2],spread:20,hold:true,until:0.4},\
      {length:48,resets:[1,2],spread:40,hold:true,until:0.5},\
      {length:48,resets:[1,2],hold:true}]"
