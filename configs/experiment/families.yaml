# @package _global_
# Four recurrent families on general, each with the study's supervision and 768,000 assignments.
defaults: [study, _self_]
grid:
  - [model=gdn_exact, "seed=0,1,2", train.steps=2000, eval.samples=128]
  - [model=gdn_neg, "seed=0,1,2"]
  - ["model=deltaproduct,lstm"]
