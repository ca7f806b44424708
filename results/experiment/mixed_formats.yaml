# @package _global_
# Does a model that has learned five wordings read the sixth? Each model trains once on the formats
# as they are, and once with the same names and values in all six.
defaults: [short_budget, _self_]
train:
  lr: 5e-3
  lengths: [8, 16, 32, 64]
eval:
  lengths: [16, 64]
  samples: 128
grid:
  - [&recurrent "model=gdn_neg,gdn_pos,deltaproduct", level=aperiodic,
     &six "format=[code,spreadsheet,ruler,cubes,lights,rooms]", &held "train.weights={rooms:0}"]
  - [*recurrent, level=aperiodic, *six, *held, &names "format.names='Ada Ben Cleo Dev Elsa'",
     &scratch format.scratch=Scout, &values format.values=integers]
  - [model=slots, &window model.mixers.slots.window=8, level=aperiodic, *six, *held]
  - [model=slots, *window, level=aperiodic, *six, *held, *names, *scratch, *values]
  - [model=transformer_rope, train.lr=2e-2, level=aperiodic, *six, *held]
  - [model=transformer_rope, train.lr=2e-2, level=aperiodic, *six, *held, *names, *scratch, *values]
