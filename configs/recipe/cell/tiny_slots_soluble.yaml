# @package _global_
model:
  mixers:
    slots:
      kept_angles: 8   # about ten angles learn to add, and the rest would drift
      noise: 0.3       # a gate that is slightly ajar scales the whole sum
train:
  steps: 20000
  batch: 256
  review: 0.25
  lengths: [4, 16, 64, 256]
  final_share: 0.13
  restart_every: 1800
  # It keeps a gradient on the angles after the answers are right, until they lie on whole steps.
  label_smoothing: 0.2
  decay: 1.0
  # An increment that it cannot add is noise, which the model learns to erase. With few values, it
  # learns to add first.
  stages:
    - {length: 3, variables: [3, 4], values: 3, resets: [0, 0]}
    - {length: 4, values: 3}
    - {length: 4, values: 5}
    - {length: 4, values: 10}
    - {length: 4, values: 20}
    - {length: 4, values: 50}
    - {length: 4}
    - {length: 16}
    - {length: 24}
    # In long programs soft addresses leak so much that adding is unlearned, so those come last,
    # and by degrees.
    - {length: 32, hold: true, until: 0.6}
    - {length: 64, hold: true, until: 0.75}
    - {length: 128, hold: true}
