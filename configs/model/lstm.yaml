# The non-linear control.
pattern: [lstm]
mixers:
  lstm:
    target: statebench.models.lstm.LSTM
    hidden_width: ${model.width}
tuned:
  - when: {scale: tiny}   # chosen on validation programs
    model: {layers: 1, mixers: {lstm: {hidden_width: 192}}}
    train:
      steps: 14000
      batch: 256
      lr: 4e-3
      # A step of one long program is too noisy for it to close its gates fully.
      lengths: [4, 8, 16, 32, 64]
      review: 0.25
      final_share: 0.4
      label_smoothing: 0.0
      weight_decay: 0.1
      decay: 0.7
