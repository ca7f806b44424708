# @package _global_
# statebench construct level=general out=runs/constructed && python eval.py run=runs/constructed
#
# Writes a run folder whose weights are set by formula and never trained.
# task= and task.KEY= work as in `statebench train`.
defaults:
  - /level: general   # general or aperiodic
  - _self_

out: null        # null: runs/constructed-<level>-<task>
