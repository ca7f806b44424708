# @package _global_
defaults: [laptop_aperiodic, _self_]
train:
  steps: 3000
