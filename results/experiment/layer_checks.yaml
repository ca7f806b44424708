# @package _global_
# Can a baseline do what its paper says, on that paper's task? One layer, with every prefix labelled.
defaults:
  - override /scale: tiny
  - override /task: group
model:
  layers: 1
  feed_forward: 64
  tuning: false
train:
  supervision: written
  schedule: ladder
  promote_at: 0.8
  steps: 3000
  batch: 512
  lengths: [4, 8, 16, 32, 64]
  optimizer: adamw
  lr: 1e-2
  label_smoothing: 0.0
  validation_samples: 0
eval:
  lengths: [64, 256, 1024]
  samples: 128
plot:
  slices: false
grid:
  - [model=pd_ssm, task.group=Z2, train.steps=1000, &seeds "seed=0,1,2"]
  # Its angle must be right within a small part of a turn, which some starts never find.
  - [model=mamba3, task.group=Z2, train.lr=3e-3, train.batch=1024, train.promote_at=0.95,
     train.restart_every=1000, train.decay=0.3, *seeds]
  - [model=pd_ssm, task.group=S3, train.steps=2000, train.batch=1024, *seeds]
  - [model=kda_signed, task.group=S3, *seeds]
  - [model=lstm, "task.group=Z2,S3", *seeds]
  # With a convolution it learns short products by heart, and with few heads it finds only the sign.
  - [model=m2rnn, task.group=S3, model.mixers.m2rnn.conv_size=1, model.mixers.m2rnn.heads=8,
     model.mixers.m2rnn.key_width=8, train.optimizer=muon, train.lr=5e-3, train.batch=1024,
     train.promote_at=0.95, train.steps=12000, *seeds]
