# @package _global_
# statebench curves run=sweeps/a x=seconds out=curves.pdf
run: null           # runs, sweeps or patterns, with commas between them; they may still be training
out: null           # a .pdf, .svg or .png, or a folder for all three; null: the run's folder, or
                    # figures/curves for several
x: steps            # steps, tokens, seconds
log_x: false
smooth: 5           # logged steps in the running median; 1: none
overwrite: false
labels: {}          # 'labels.gdn_neg=Gated DeltaNet' labels.train.lr=rate; labels.KEY= hides a setting
order: null         # the models and levels that come first: order=kda_neg,gdn_neg
size: null          # one_column, two_column, or inches: 5.5 or 5.5x2; null: for a screen
title: null
caption: false      # draw the caption in the figure, and do not print it
