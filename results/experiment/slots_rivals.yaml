# @package _global_
# The task and labels of experiment=slots, with 69 million tokens, over ten times its own. The recipe
# is the one that was tuned for gdn_neg on 16 variables.
defaults:
  - override /scale: laptop
  - override /task: strict
tuned:
  - model: {first_decay: 0.0}
    train:
      supervision: answer
      steps: 19200
      batch: 3600
      head_start: 1
      schedule: curriculum
      weight_decay: 0.03
      drill: 0.0
      # A reflection that is slightly off limits the horizon. Its key needs a low rate and a long
      # decay, and its beta a high rate, to come close to 2.
      lr: 5e-3
      decay: 0.85
      gate_lr_factor: 8.0
      gate_warmup: 0.17
      label_smoothing: 0.5
      review: 0.1
      final_share: 0.15
      stages:
        # One or two swaps, among ever more variables.
        - {length: 8, variables: [2, 4], values: 10, filler_shares: [0], until: 0.1}
        - {length: 8, variables: [4, 8], filler_shares: [0], until: 0.25}
        - {length: 8, variables: [16], filler_shares: [0], until: 0.3}
        # Chains of swaps, which few resets cut short.
        - {length: 16, variables: [8, 16], filler_shares: [0], resets: [1, 2], until: 0.35}
        - {length: 32, variables: [8, 16], resets: [1, 2], until: 0.4}
        - {length: 64, resets: [1, 2], until: 0.45}
        - {length: 128, resets: [1, 2], until: 0.5}
        # The fewer the variables, the longer their chains, and the more an error shows.
        - {length: 256, variables: [2, 2, 2, 4, 4, 8, 16], resets: [1, 2], hold: true}
plot:
  metric: exact
  slices: false
eval:
  lengths: [16, 64, 256, 1024, 4096, 64000]
  samples: 32
grid:
  - ["model=gdn_neg,deltaproduct"]
