# @package _global_
# statebench export level=soluble task=paper length=256 samples=100 out=rows.jsonl
# statebench export 'task.filler_shares=[0.5]' task.filler_difficulty=hard out=rows.jsonl.gz
defaults:
  - /level: general   # r_trivial, aperiodic, soluble, general
  - /task: small      # small, paper, strict
  - /format: code     # code, spreadsheet, ruler, rooms, cubes, lights
  - _self_

task:
  filler_shares: [0.0]   # as in evaluation, whatever the task trains with

length: 256        # assignments after the opening
samples: 100
seed: 0            # with split=test, the programs that eval.seed of the same value picks
split: test        # train, validation, test
out: null          # a file, compressed if it ends in .gz; null: standard output
overwrite: false
harness: false     # out is a folder, and gains a task that lm-evaluation-harness runs
