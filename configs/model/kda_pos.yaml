# Kimi Delta Attention with eigenvalues in [0, 1]. Sized as the scale's gdn.
pattern: [kda]
mixers:
  kda:
    target: statebench.models.kda.KDA
    beta_max: 1.0
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
    value_width: ${model.mixers.gdn.value_width}
    conv_size: ${model.mixers.gdn.conv_size}
    decay_init: ${model.mixers.gdn.decay_init}
tuned:
  - when: {scale: tiny}   # chosen on validation programs
    train: {lr: 5e-3}
