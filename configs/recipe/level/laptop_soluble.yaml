# @package _global_
# Landing increments are swaps in disguise. Eight taps see both names of one.
model:
  mixers:
    gdn: {conv_size: 8}
train:
  steps: 10000
  batch: 3600
  lr: 7e-3
  decay: 0.7
  gate_lr_factor: 6.0
  gate_warmup: 0.2
  label_smoothing: 0.2
  review: 0.1
  final_share: 0.15
  stages:
    - {length: 8, variables: [2, 4], values: 10, filler_shares: [0], resets: [1, 2], until: 0.1}
    - {length: 8, variables: [4, 8], values: 20, filler_shares: [0], resets: [1, 2], until: 0.15}
    - {length: 16, variables: [4, 8], values: 20, filler_shares: [0], resets: [1, 2], until: 0.2}
    - {length: 16, variables: [8, 16], values: 50, filler_shares: [0], resets: [1, 2], until: 0.25}
    - {length: 32, resets: [1, 2], until: 0.35}
    - {length: 64, resets: [1, 2], until: 0.55}
    - {length: 128, variables: [2, 4, 4, 8, 16], resets: [1, 2], hold: true}
