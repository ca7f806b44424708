# @package _global_
# 0.07M parameters and the published loss: minutes on a CPU.
# Keys have room for 17 registers.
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
  steps: 5000
  batch: 2400
  batch_unit: tokens
  # A reflection that is slightly off limits the horizon. Its key needs a low learning rate and a
  # long decay, and its beta a high learning rate, to come close to 2.
  lr: 4e-3
  decay: 0.9
  gate_lr_factor: 12.0
  gate_warmup: 0.17
  label_smoothing: 0.75  # keeps a gradient on the answers after they are right
  review: 0.15
  weight_decay: 0.15
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 64000]
  attention_budget: 2.5e12  # reaches 2,048
tuned:
  # The published loss. Other families have one answer in a long prompt, and keep their dense labels.
  - when: {family: statebench}
    train: {supervision: all}
  # A swap that is slightly off shows only in long chains, so this level drills those.
  - when: {family: statebench, level: general}
    train: {batch: 4800, drill: 0.7}
