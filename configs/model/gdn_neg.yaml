# Gated DeltaNet with eigenvalues in [-1, 1].
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 2.0
