# @package _global_
# statebench audit task=paper level=general 'lengths=[1024]'
# statebench audit task=small,paper,strict out=audit.csv      (any key takes a comma list)
defaults:
  - _self_
  - /task: small   # small, paper, strict
  - /level: null   # r_trivial, aperiodic, soluble, general; null: all four

level: null
lengths: [8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 64000]
samples: 400       # programs per level, number of variables and length
seed: 0
out: null          # a CSV file for every solver's scores; the terminal shows the best
overwrite: false
