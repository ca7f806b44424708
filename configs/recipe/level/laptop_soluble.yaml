# @package _global_
# The best of the trials in docs/results.md. It does not learn the level.
model:
  layers: 3
  feed_forward: 128
train:
  steps: 8000
  batch: 256
  batch_unit: assignments
  weight_decay: 0.0
  label_smoothing: 0.0
  decay: 0.5
  review: 0.5
  final_share: 0.25
  stages:
    - {length: 8, variables: [2, 4], values: 10, filler_shares: [0], resets: [1, 2], until: 0.12}
    - {length: 8, variables: [4, 8], values: 20, filler_shares: [0], resets: [1, 2], until: 0.18}
    - {length: 8, variables: [4, 8], values: 50, filler_shares: [0], resets: [1, 2], until: 0.24}
    - {length: 8, variables: [4, 8], filler_shares: [0], resets: [1, 2], until: 0.3}
    - {length: 16, filler_shares: [0], resets: [1, 2], until: 0.4}
    - {length: 32, filler_shares: [0], resets: [1, 2], until: 0.5}
    - {length: 64, filler_shares: [0], until: 0.6}
