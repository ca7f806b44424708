# @package _global_
# Chosen on validation programs; see docs/horizon.md.
train:
  steps: 4000
  batch: 320
  lengths: [4, 16, 64]
  review: 0.5
  # Without these two the read-out wanders once the answers are right, and its lead can vanish.
  label_smoothing: 0.1
  weight_decay: 0.1
  decay: 0.4
  # Two names that share a slot cost a few percent of the answers, so a stage must be passed well.
  promote_at: 0.99
  restart_every: 400
  final_share: 0.5
