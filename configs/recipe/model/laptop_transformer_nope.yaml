# @package _global_
# Without positions, finding a statement's own tokens takes layers.
model:
  width: 48
  layers: 4
  mixers:
    attention: {heads: 3, head_width: 16}
