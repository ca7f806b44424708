# @package _global_
train:
  steps: 2800   # enough to settle and be proved, within two minutes on one slow core
