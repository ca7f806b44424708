# @package _global_
# statebench inspect run=runs/a
run: null       # a trained run with a recurrent layer
out: null       # the folder for inspect.png and inspect.pdf; null: the run's
overwrite: false
length: 16384   # of the validation programs that are followed
samples: 12     # how many
probes: 40      # points along each at which the model is asked for every register
seed: 0
device: auto
threads: null
