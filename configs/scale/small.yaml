# @package _global_
# 5M parameters and the published loss, for one GPU. It is unrelated to task=small.
scale: small
model:
  width: 256
  layers: 5
  feed_forward: 768
  match_parameters: gdn_neg   # unless a later source sets the width, layers or feed_forward
  extra_norms: false
  mixers:
    gdn: {heads: 4, key_width: 64, value_width: 96, conv_size: 4, decay_init: [0.001, 0.001]}
    attention: {heads: 5, head_width: 64}
train:
  steps: 10000
  batch: 8192
  lr: 3e-3
  micro_batch_tokens: 131072
  prefetch: true
eval:
  attention_budget: 1e16
  segment_tokens: 65536
tuned:
  # The published loss. Other families have one answer in a long prompt, and keep their dense labels.
  - when: {family: statebench}
    train: {supervision: all}
