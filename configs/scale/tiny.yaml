# @package _global_
# 0.1M parameters, with the whole state as a label. It goes with task=small.
# Its curriculum varies only the length, and its scores do not compare with the paper's.
scale: tiny
model:
  width: 64
  layers: 2
  feed_forward: 128
  extra_norms: false
  mixers:
    gdn: {heads: 4, key_width: 16, value_width: 16, conv_size: 4, decay_init: [0.001, 0.001]}
    attention: {heads: 4, head_width: 16}
train:
  schedule: curriculum
tuned:
  # A copy stays inside its head, so one head needs a key dimension for each of 17 registers.
  - when: {task: [paper, strict], level: general}
    model: {mixers: {gdn: {heads: 2, key_width: 32, value_width: 32}}}
  # An increment takes ten tokens where other statements take four, so a step holds half as many.
  - when: {level: soluble}
    train: {batch: 256}
