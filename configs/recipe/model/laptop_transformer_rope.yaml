# @package _global_
# Half of each head matches names at any distance, and the other half finds the latest.
model:
  mixers:
    attention: {rope_base: 1000.0, rope_share: 0.5}
