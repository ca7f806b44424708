# Two Householder steps a token, each with eigenvalues in [-1, 1]. Sized as the scale's gdn.
pattern: [gdn]
mixers:
  gdn:
    target: statebench.models.deltaproduct.DeltaProduct
    steps: 2
    beta_max: 2.0
