# @package _global_
# slots below a layer of attention without positions, each with its feed-forward layer.
defaults: [slots, _self_]
model:
  pattern: [slots, attention]
  layers: 2
  feed_forward: 128
  mixers:
    attention:
      target: statebench.models.attention.Attention
      rope_base: null
