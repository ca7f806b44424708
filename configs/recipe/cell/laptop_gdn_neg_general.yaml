# @package _global_
# The second layer starts out forgetful, so that the first is likelier to do the tracking. There a
# key depends on four tokens and nothing else, and reflections have held for longer.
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
