# @package _global_
# statebench prove run=runs/a
# The status is 0 if the run is proved right on every program of its task and level, and else 1.
run: null         # a trained run; the proof applies to model=slots
out: null         # the folder for certificate.json or counterexample.txt; null: the run's
search: 4000000   # tokens to read in search of an error, if the proof fails
overwrite: false
device: cpu
threads: null
