# @package _global_
# The README's figure, all with default settings.
grid:
  - [model=gdn_neg, level=general, "seed=0,1,2"]
  - [model=gdn_pos, "level=general,aperiodic"]
