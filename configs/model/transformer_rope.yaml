# A transformer with rotary positions.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.attention.Attention
    rope_base: 10000.0
    rope_share: 1.0
tuned:
  - when: {scale: tiny}   # chosen by experiment=tuning
    train: {lr: 2e-2}
  - when: {scale: laptop}
    model:
      # Two layers answer the gentlest programs by position, and stall there.
      width: 48
      layers: 3
      # Half of each head matches names at any distance, and the other half finds the latest.
      mixers: {attention: {heads: 3, head_width: 16, rope_base: 1000.0, rope_share: 0.5}}
    train: {lr: 8e-3}
  - when: {scale: paper}   # as published
    model: {mixers: {attention: {rope_base: 500000.0}}}
