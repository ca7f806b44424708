# Mamba-2. Its heads and keys are the scale's gdn's.
pattern: [mamba2]
mixers:
  mamba2:
    target: statebench.models.mamba2.Mamba2
    expand: 2
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
    conv_size: ${model.mixers.gdn.conv_size}
    decay_init: ${model.mixers.gdn.decay_init}
