# RWKV-7's time mixing. Sized as the scale's gdn.
pattern: [rwkv7]
mixers:
  rwkv7:
    target: statebench.models.rwkv7.RWKV7
    beta_max: 1.0
    rank: ${model.mixers.gdn.key_width}
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
    value_width: ${model.mixers.gdn.value_width}
    decay_init: ${model.mixers.gdn.decay_init}
tuned:
  - when: {scale: laptop}
    train: {lr: 8e-3}
  # It has no convolution, so its first layer must gather each statement's tokens.
  - when: {scale: laptop, family: statebench, level: general}
    model: {first_decay: 0.1}
