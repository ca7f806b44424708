# The non-linear control.
pattern: [lstm]
mixers:
  lstm:
    target: statebench.models.lstm.LSTM
    hidden_width: ${model.width}
