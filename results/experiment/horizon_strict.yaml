# @package _global_
# gdn_exact on task=strict, with a row for each of 17 registers and room for 100 values.
defaults:
  - override /scale: tiny
  - override /model: gdn_exact
  - override /task: strict
model:
  mixers:
    exact: {key_width: 32, value_width: 32}
    gdn: {key_width: 16, value_width: 16}
plot:
  slices: false
eval:
  lengths: [32, 256, 1024, 4096, 64000]
  samples: 48
