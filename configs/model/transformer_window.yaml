# transformer_rope, reading only the latest tokens.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.window_attention.WindowAttention
    window: 128
    rope_base: 10000.0
    rope_share: 1.0
tuned:
  - when: {scale: tiny}   # chosen by experiment=zoo_tuning
    train: {lr: 2e-2}
  - when: {scale: paper}   # as published
    model: {mixers: {attention: {rope_base: 500000.0}}}
