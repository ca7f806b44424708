# @package _global_
# The second layer starts out forgetful, which leaves the tracking to the first. There a key
# depends on four tokens and nothing else, so reflections are more exact and hold for longer.
model:
  pattern: [gdn, upper]
  mixers:
    upper:
      target: ${..gdn.target}
      beta_max: ${..gdn.beta_max}
      heads: ${..gdn.heads}
      key_width: ${..gdn.key_width}
      value_width: ${..gdn.value_width}
      conv_size: ${..gdn.conv_size}
      decay_init: [0.5, 0.5]
