# @package _global_
# Over a single recurrent layer, attention does the tracking, and fails beyond its training length.
model:
  width: 48
  layers: 3
