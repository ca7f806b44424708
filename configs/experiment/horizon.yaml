# @package _global_
# Exact on general at 64,000 assignments, from scratch.
defaults:
  - override /model: gdn_exact
eval:
  lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 16384, 64000]
  samples: 128
