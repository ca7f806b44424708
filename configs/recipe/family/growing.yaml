# @package _global_
train:
  supervision: written   # there is no fixed set of registers for `state` to label
  stages: []             # those of the other recipes name StateBench's keys
