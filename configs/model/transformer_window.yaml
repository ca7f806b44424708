# transformer_rope, reading only the latest tokens.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.window_attention.WindowAttention
    window: 128
    rope_base: 10000.0
    rope_share: 1.0
tuned:
  - when: {scale: tiny}   # chosen on validation programs
    train: {lr: 2e-2}
  - when: {scale: laptop}   # as for transformer_rope
    model:
      width: 48
      layers: 3
      mixers: {attention: {heads: 3, head_width: 16, rope_base: 1000.0, rope_share: 0.5}}
    train: {lr: 8e-3}
  - when: {scale: paper}   # as published
    model: {mixers: {attention: {rope_base: 500000.0}}}
