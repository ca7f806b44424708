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
tuned:
  # It forgets only by decay, at one rate a head, and two heads are too few for 17 registers.
  - when: {scale: laptop}
    model: {mixers: {mamba2: {heads: 8, decay_init: [0.001, 0.03]}}}
    train: {lr: 1e-2}
