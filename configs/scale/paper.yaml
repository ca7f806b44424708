# @package _global_
# The published size and training, for a cluster. task=paper works at any scale.
# The optimiser's settings are inferred, not published.
scale: paper
model:
  width: 640
  layers: 10
  feed_forward: 5120
  extra_norms: true
  mixers:
    gdn: {heads: 8, key_width: 128, value_width: 256, conv_size: 4, decay_init: null}
    attention: {heads: 8, head_width: 128}
train:
  steps: 8000
  batch: 524288
  batch_unit: tokens
  supervision: all
  label_smoothing: 0.0
  z_loss: 1e-5
  schedule: mixed
  window: 8192
  optimizer: adamw
  lr: 1.9e-3
  weight_decay: 0.1
  warmup: 0.06
  decay: 0.1
  log_every: 10
  checkpoint_every: 100
  prefetch: true
eval:
  attention_budget: 3e17   # reaches 64,000 on every level
  segment_tokens: 32768
