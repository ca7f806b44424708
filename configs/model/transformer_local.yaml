# Attention alone: layers that read the last few tokens, as a recurrent layer's convolution does,
# take turns with layers that read everything and have no positions. All are sized as the scale's.
pattern: [local, attention]
mixers:
  local:
    target: statebench.models.window_attention.WindowAttention
    window: 5
    heads: ${model.mixers.attention.heads}
    head_width: ${model.mixers.attention.head_width}
    rope_base: 10.0   # turns fast, to tell neighbours apart
  attention:
    target: statebench.models.attention.Attention
    rope_base: null
