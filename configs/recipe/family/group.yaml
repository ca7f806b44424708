# @package _global_
train:
  stages: []   # those of the other recipes name StateBench's keys
