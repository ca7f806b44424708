# @package _global_
train:
  steps: 4000
  batch: 2400
  lr: 1e-2
  decay: 0.7
  label_smoothing: 0.1
  review: 0.5   # a short program has more answers for its tokens
  final_share: 0.4
  stages:
    - {length: 4, variables: [2, 4], values: 10, filler_shares: [0], until: 0.2}
    - {length: 4, variables: [4, 8], filler_shares: [0], until: 0.3}
    - {length: 8, variables: [8, 16], filler_shares: [0], until: 0.4}
    - {length: 16, until: 0.45}
    - {length: 32, until: 0.5}
    - {length: 64, until: 0.55}
    - {length: 128}
