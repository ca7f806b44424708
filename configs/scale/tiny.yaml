# @package _global_
# A laptop and a few minutes. The recipe is the default one of train.yaml, plus recipe/.
scale: tiny
model:
  width: 64
  layers: 2
  feed_forward: 128
  extra_norms: false
  mixers:
    gdn: {heads: 4, key_width: 16, value_width: 16, conv_size: 4, decay_init: [0.001, 0.001]}
    attention: {heads: 4, head_width: 16}
