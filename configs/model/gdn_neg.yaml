# Gated DeltaNet with eigenvalues in [-1, 1].
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 2.0
tuned:
  # A head of the first layer that never forgets drifts on long programs, and spoils the second
  # layer's keys. A memory of 20 tokens prevents that, and is too short to tempt it into tracking.
  - when: {scale: laptop, family: statebench, level: general}
    model: {first_decay: 0.05}
