# A transformer with rotary positions.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.attention.Attention
    rope_base: 10000.0
    rope_share: 1.0
