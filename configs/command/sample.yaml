# @package _global_
# statebench sample format=rooms length=12
# statebench sample 'task.filler_shares=[0.25]' task.filler_difficulty=hard
defaults:
  - /task: small    # small, paper, strict
  - /format: code   # code, spreadsheet, ruler, rooms, cubes, lights
  - _self_

task:
  filler_shares: [0.0]   # as in evaluation, whatever the task trains with

length: 8     # assignments after the opening
seed: 0
split: test   # train, validation, test
index: 0      # which program of that seed, split and length
