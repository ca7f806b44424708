# @package _global_
# A copy stays inside its head, so one head needs a key dimension for each of 17 registers.
model:
  mixers:
    gdn: {heads: 2, key_width: 32, value_width: 32}
