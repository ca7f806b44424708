# @package _global_
# Exact on general at 64,000 assignments, from scratch.
defaults:
  - override /scale: tiny
  - override /task: small
  - override /model: gdn_exact
eval:
  lengths: [16, 64, 256, 1024, 4096, 16384, 64000]
  samples: 128
