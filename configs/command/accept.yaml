# @package _global_
# statebench accept 'run=runs/mine-*'
#
# The runs keep their weights and scores, and count as made by the code as it is now.
run: null   # a run folder, a sweep, a pattern, or several with commas between them
