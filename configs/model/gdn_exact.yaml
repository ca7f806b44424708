# A layer whose reflections are rounded until they are exact, under a standard layer with
# eigenvalues in [0, 1]. It needs train.penalty: see recipe/model/tiny_gdn_exact.yaml.
pattern: [exact, gdn]
feed_forward: 0
mixers:
  exact:
    target: statebench.models.exact_deltanet.ExactDeltaNet
    heads: 4
    key_width: 16
    value_width: 16
    rounding: [0.3, 0.6]
    round_keys: true
    round_beta: true
    silent_reflections: true
  gdn:
    target: statebench.models.gated_deltanet.GatedDeltaNet
    heads: 2
    beta_max: 1.0
    decay_init: [0.05, 0.05]
