# A transformer whose only sense of order is the causal mask.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.attention.Attention
    rope_base: null
