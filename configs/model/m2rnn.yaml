# M2RNN, which is not linear in its state. Its heads and keys are the scale's gdn's.
pattern: [m2rnn]
mixers:
  m2rnn:
    target: statebench.models.m2rnn.M2RNN
    heads: ${model.mixers.gdn.heads}
    key_width: ${model.mixers.gdn.key_width}
    value_width: 16   # the only width that has a fused kernel, and only on a CPU
    conv_size: ${model.mixers.gdn.conv_size}
