# @package _global_
# The paper's six models at scale=laptop, with its task, loss and score.
# See docs/results.md.
defaults:
  - override /scale: laptop
  - override /task: paper
eval:
  assignments: 524288   # every score is split among four numbers of variables
plot:
  metric: choice
  slices: false
grid:
  - - model=gdn_neg,gdn_pos,hybrid_neg,hybrid_pos,transformer_rope,transformer_nope
    - level=r_trivial,aperiodic,soluble,general
  - [model=gdn_neg, level=general, "seed=1,2"]
# Its committed results come from these stages, and not from the ladder.
tuned:
  - when: {level: [r_trivial, aperiodic]}
    train:
      steps: 4000
      batch: 2400
      lr: 1e-2
      decay: 0.7
      gate_lr_factor: 1.0
      gate_warmup: 0.0
      label_smoothing: 0.1
      review: 0.5   # a short program has more answers for its tokens
      final_share: 0.4
      stages:
        - {length: 4, variables: [2, 4], values: 10, filler_shares: [0], until: 0.2}
        - {length: 4, variables: [4, 8], filler_shares: [0], until: 0.3}
        - {length: 8, variables: [8, 16], filler_shares: [0], until: 0.4}
        - {length: 16, until: 0.45}
        - {length: 32, until: 0.5}
        - {length: 64, until: 0.55}
        - {length: 128}
  - when: {level: r_trivial}
    train: {steps: 3000}
  - when: {level: soluble}
    # Landing increments are swaps in disguise. Eight taps see both names of one.
    model:
      mixers:
        gdn: {conv_size: 8}
    train:
      steps: 10000
      batch: 3600
      lr: 7e-3
      decay: 0.7
      gate_lr_factor: 6.0
      gate_warmup: 0.2
      label_smoothing: 0.2
      review: 0.1
      final_share: 0.15
      stages:
        - {length: 8, variables: [2, 4], values: 10, filler_shares: [0], resets: [1, 2], until: 0.1}
        - {length: 8, variables: [4, 8], values: 20, filler_shares: [0], resets: [1, 2], until: 0.15}
        - {length: 16, variables: [4, 8], values: 20, filler_shares: [0], resets: [1, 2], until: 0.2}
        - {length: 16, variables: [8, 16], values: 50, filler_shares: [0], resets: [1, 2], until: 0.25}
        - {length: 32, resets: [1, 2], until: 0.35}
        - {length: 64, resets: [1, 2], until: 0.55}
        - {length: 128, variables: [2, 4, 4, 8, 16], resets: [1, 2], hold: true}
  - when: {level: general}
    train:
      steps: 7000
      batch: 3600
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
  # In the first stage only the first block learns, so that it does the tracking.
  - when: {level: general, model: [gdn_neg, gdn_pos]}
    train: {head_start: 1}
  - when: {model: transformer_rope}
    model: {width: 64, layers: 2, mixers: {attention: {heads: 2, head_width: 32}}}
  - train: {schedule: curriculum, weight_decay: 0.03, drill: 0.0}
    model: {first_decay: 0.0}
