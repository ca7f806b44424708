# hybrid_neg, whose attention reads only the latest tokens.
defaults: [hybrid_neg, _self_]
mixers:
  attention:
    target: statebench.models.window_attention.WindowAttention
    window: 128
tuned:
  - when: {scale: tiny}   # chosen on validation programs
    train: {lr: 1e-2}
