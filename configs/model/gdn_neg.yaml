# Gated DeltaNet with eigenvalues in [-1, 1].
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 2.0
tuned:
  # A head of the first layer that never forgets drifts on long programs, and spoils the second
  # layer's keys. With a memory of 200 tokens it cannot.
  - when: {scale: laptop, family: statebench, level: general}
    model: {first_decay: 0.005}
