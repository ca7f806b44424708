# @package _global_
# statebench positions run=runs/a length=16384
run: null           # runs, sweeps or patterns, with commas between them
out: null           # a .pdf, .svg or .png, or a folder for all three; null: the run's folder, or
                    # figures/positions for several. The data goes beside the figure
overwrite: false
length: 16384       # of the programs that are followed
samples: 32         # how many
probes: 23          # points along each at which the model is asked for every register
metric: exact       # drawn: exact or variable. The data has both
seed: 0
split: test         # test or validation
device: auto
threads: null
labels: {}          # 'labels.gdn_neg=Gated DeltaNet' labels.train.lr=rate; labels.KEY= hides a setting
order: null         # the models and levels that come first: order=kda_neg,gdn_neg
size: null          # one_column, two_column, or inches: 5.5 or 5.5x2; null: for a screen
title: null
caption: false      # draw the caption in the figure, and do not print it
