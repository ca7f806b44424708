# Gated DeltaNet with eigenvalues in [0, 1].
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 1.0
