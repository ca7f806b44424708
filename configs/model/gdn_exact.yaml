# @package _global_
# A layer whose transitions are rounded until they are exact, under a standard layer with
# eigenvalues in [0, 1]. See docs/models.md.
model:
  pattern: [exact, gdn]
  feed_forward: 0
  mixers:
    exact:
      target: statebench.models.exact_deltanet.ExactDeltaNet
      heads: 4
      key_width: 16   # a row of the state for each register, and some to spare
      value_width: 16
      rounding: [0.05, 0.6]
      round_keys: true
      round_beta: true
      silent_reflections: true
    gdn:
      target: statebench.models.gated_deltanet.GatedDeltaNet
      heads: 2
      beta_max: 1.0
      decay_init: [0.05, 0.05]
train:
  penalty: 10.0
tuned:
  # Chosen on long validation programs. Short programs give the rounded layer steadier gradients.
  - when: {scale: tiny}
    train: {review: 0.5, weight_decay: 0.0, label_smoothing: 0.1, decay: 0.4}
  # Room for 17 registers.
  - when: {scale: tiny, task: [paper, strict], level: general}
    model: &roomy {mixers: {exact: {key_width: 32, value_width: 32}}}
  - when: {scale: [laptop, small, paper]}
    model: *roomy
