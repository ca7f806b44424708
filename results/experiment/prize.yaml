# @package _global_
# Can one general-purpose architecture learn all four levels of task=strict, parity and S5?
# Each layer keeps one shape for all six, and no part of it knows a task or its modulus.
defaults:
  - override /scale: laptop
  - override /task: strict
model:
  layers: 3
  feed_forward: 128
train:
  validation_samples: 0
eval:
  lengths: [8, 16, 32, 64, 128, 256, 1024, 4096, 64000]
  assignments: 65536   # 256 programs at the training length, and 32 from 4,096
plot:
  slices: false
grid:
  - [&three "model=kda_signed,mamba3,m2rnn", task=strict, "level=r_trivial,aperiodic,soluble,general"]
  - [*three, task=group, task.group=Z2, train.steps=2000]
  - [*three, task=group, task.group=S5, train.steps=8000]
tuned:
  - train: {supervision: written, steps: 4000, lr: 8e-3}
  - when: {level: soluble}
    train: {steps: 12000}
    eval: {lengths: [8, 16, 32, 64, 128, 256, 1024]}
  # A key has room for a plane, in which a sum could turn, for each of 17 registers.
  - when: {model: kda_signed}
    model: {mixers: {kda: {heads: 4, key_width: 48, value_width: 16}}}
  - when: {model: m2rnn}
    model: {mixers: {m2rnn: {heads: 4, key_width: 48}}}
  - when: {model: mamba3}
    model: {mixers: {mamba3: {heads: 4, key_width: 48}}}
    train: {lr: 4e-3}
