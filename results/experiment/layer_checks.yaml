# @package _global_
# Can a baseline do what its paper says, on that paper's task? One layer, with every prefix labelled.
defaults:
  - override /scale: tiny
  - override /task: group
model:
  layers: 1
  tuning: false
train:
  supervision: written
  steps: 2000
  batch: 256
  lengths: [4, 8, 16, 32, 64]
  optimizer: adamw
  lr: 3e-3
  label_smoothing: 0.0
  validation_samples: 0
eval:
  lengths: [64, 256, 1024]
  samples: 128
plot:
  slices: false
grid:
  - [model=pd_ssm, task.group=Z2, train.lr=1e-2, "seed=0,1,2"]
  # About half of its starts settle for a short memory.
  - [model=pd_ssm, task.group=S3, train.lr=1e-2, train.steps=9000, train.restart_every=1500,
     train.decay=0.2, "seed=0,1,2"]
  - [model=mamba3, task.group=Z2, "seed=0,1,2"]
  - [model=kda_signed, task.group=S3, model.mixers.kda.conv_size=1, train.lr=1e-2, "seed=0,1,2"]
  - [model=m2rnn, task.group=S3, seed=0]
