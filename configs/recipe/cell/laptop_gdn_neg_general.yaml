# @package _global_
# So that the first layer does the tracking. There a key depends on a few tokens and nothing else,
# and reflections hold for longer.
train:
  head_start: 1
