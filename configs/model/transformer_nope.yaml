# A transformer whose only sense of order is the causal mask.
pattern: [attention]
mixers:
  attention:
    target: statebench.models.attention.Attention
    rope_base: null
tuned:
  # Without positions, finding a statement's own tokens takes layers, so this model is deeper and
  # narrower than the others of its size.
  - when: {scale: tiny}
    model: {width: 48, layers: 4, feed_forward: 48}
  - when: {scale: laptop}
    model: {width: 48, layers: 4, mixers: {attention: {heads: 3, head_width: 16}}}
