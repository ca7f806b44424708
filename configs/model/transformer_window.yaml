# transformer_rope, reading only the latest tokens.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.window_attention.WindowAttention
    window: 128
    rope_base: 10000.0
    rope_share: 1.0
