# @package _global_
# Without positions, finding a statement's own tokens takes layers, so this model is deeper and
# narrower than the others at the same size. See docs/quick-study.md.
model:
  width: 48
  layers: 4
  feed_forward: 48
