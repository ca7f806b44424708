# Gated DeltaNet with eigenvalues in [-1, 1].
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 2.0
tuned:
  # A first layer that tracks the swaps writes at every token, and its errors add up. One that
  # forgets leaves the tracking to the second layer, which can tell when to write.
  - when: {scale: laptop, family: statebench, level: general}
    model: {first_decay: 0.1}
