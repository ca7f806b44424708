# @package _global_
# statebench probe run=runs/a
run: null           # a run's folder
out: null           # a .pdf, .svg or .png, or a folder for all three; null: the run's folder.
                    # The scores of each register go beside the figure
overwrite: false
length: null        # of the programs; null: four times the longest training length
samples: 1024       # programs that the probes are fitted on
held_out: 64        # other programs, on which they are scored
points: 15          # positions along each program
seed: 0
split: test         # of the held-out programs: test or validation
device: auto
threads: null
size: null          # one_column, two_column, or inches: 5.5 or 5.5x2; null: for a screen
title: null
caption: false      # draw the caption in the figure, and do not print it
