# Gated DeltaNet-2 with eigenvalues in [-1, 1]. Sized as the scale's gdn.
pattern: [gdn2]
mixers:
  gdn2:
    target: statebench.models.gdn2.GatedDeltaNet2
    beta_max: 2.0
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
    value_width: ${model.mixers.gdn.value_width}
    conv_size: ${model.mixers.gdn.conv_size}
    decay_init: ${model.mixers.gdn.decay_init}
