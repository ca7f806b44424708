# @package _global_
# An increment takes ten tokens where other statements take four, so a step holds half as many.
train:
  batch: 256
