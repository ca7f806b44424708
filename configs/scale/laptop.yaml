# @package _global_
# For task=paper with the loss on every token, in minutes on one core. Keys have room for 17
# registers. Each level has its own budget and stages in recipe/level; see docs/results.md.
scale: laptop
model:
  width: 64
  layers: 2
  feed_forward: 32
  extra_norms: false
  mixers:
    gdn: {heads: 2, key_width: 32, value_width: 32, conv_size: 4, decay_init: [0.001, 0.001]}
    attention: {heads: 2, head_width: 32}
train:
  supervision: all
  batch_unit: tokens
  weight_decay: 0.03
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 64000]
  assignments: 524288       # every score is split among four numbers of variables
  attention_budget: 2.5e12  # reaches 2,048
