# Mamba-3. Its heads and keys are the scale's gdn's.
pattern: [mamba3]
mixers:
  mamba3:
    target: statebench.models.mamba3.Mamba3
    expand: 2
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
