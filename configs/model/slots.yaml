# @package _global_
# One layer that learns to read one slot and write another. See docs/models.md.
model:
  pattern: [slots]
  layers: 1
  feed_forward: 0
  mixers:
    slots:
      target: statebench.models.slots.Slots
      heads: 1
      slots: 32     # one for each register, and some to spare
      angles: 32
      steps: 100    # in a turn; a multiple of task.values, if the model is to add
      window: 4     # tokens that an instruction depends on: a statement's, in format=code
      settle_from: 0.5
      noise: 1.0
      logit_cap: 8.0
      kept_angles: null   # all
train:
  penalty: 1.0
tuned:
  - when: {scale: tiny}   # chosen on validation programs
    train:
      steps: 4000
      batch: 320
      lengths: [4, 16, 64]
      review: 0.5
      # Without these two the read-out wanders once the answers are right, and its lead can vanish.
      label_smoothing: 0.1
      weight_decay: 0.1
      decay: 0.4
      # Two names that share a slot cost a few percent of the answers, so a stage must be passed well.
      promote_at: 0.99
      restart_every: 400
      final_share: 0.5
  - when: {scale: tiny, task: strict, level: [aperiodic, general]}
    train: {steps: 2800}   # enough to settle and be proved, within two minutes on one slow core
  - when: {scale: tiny, level: soluble}
    model:
      mixers:
        slots:
          kept_angles: 8   # about ten angles learn to add, and the rest would drift
          noise: 0.3       # a gate that is slightly ajar scales the whole sum
    train:
      steps: 20000
      batch: 256
      review: 0.25
      lengths: [4, 16, 64, 256]
      final_share: 0.13
      restart_every: 1800
      # It keeps a gradient on the angles after the answers are right, until they lie on whole steps.
      label_smoothing: 0.2
      decay: 1.0
  - when: {scale: tiny, level: soluble, family: statebench}
    train:
      # An increment that it cannot add is noise, which the model learns to erase. With few values,
      # it learns to add first.
      stages:
        - {length: 3, variables: [3, 4], values: 3, resets: [0, 0]}
        - {length: 4, values: 3}
        - {length: 4, values: 5}
        - {length: 4, values: 10}
        - {length: 4, values: 20}
        - {length: 4, values: 50}
        - {length: 4}
        - {length: 16}
        - {length: 24}
        # In long programs soft addresses leak so much that adding is unlearned, so those come
        # last, and by degrees.
        - {length: 32, hold: true, until: 0.6}
        - {length: 64, hold: true, until: 0.75}
        - {length: 128, hold: true}
