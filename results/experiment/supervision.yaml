# @package _global_
# Does gdn_neg need to be shown the state, or are the final answers enough?
defaults: [study, _self_]
grid:
  - [model=gdn_neg, level=general, "train.supervision=answer,state"]
