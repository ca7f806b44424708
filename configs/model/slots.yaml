# @package _global_
# One layer that learns to read one slot and write another. See docs/horizon.md.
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
