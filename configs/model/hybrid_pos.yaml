# gdn_pos with attention, which has no positions, in every fifth layer (or the last).
pattern: [gdn, gdn, gdn, gdn, attention]
mixers:
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    beta_max: 1.0
  attention:
    target: statebench.models.attention.Attention
    rope_base: null
tuned:
  - when: {scale: tiny}   # as for hybrid_neg
    train: {lr: 2e-2}
  # Over a single recurrent layer, attention does the tracking, and fails beyond its training length.
  - when: {scale: laptop}
    model: {width: 48, layers: 3}
