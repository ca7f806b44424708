# @package _global_
# How much of soluble is its shortcut? Landing increments leave one, and independent ones do not.
defaults: [study, _self_]
grid:
  - [level=soluble, "model=gdn_pos,gdn_neg", "task.increments=landing,independent"]
