# @package _global_
# statebench table table=sweeps/a baselines=zoo 'lengths=[256,1024]' out=table.tex
table: null         # results.csv files, runs, sweeps or patterns, with commas between them
baselines: null     # our committed results, beside yours: published, zoo, study
filter: {}          # filter.model=gdn_neg,kda_neg filter.level=general filter.train.lr=0.02
out: null           # a .md, .tex or .csv; null: print
overwrite: false
labels: {}          # 'labels.gdn_neg=Gated DeltaNet' labels.train.lr=rate; labels.KEY= hides a setting
order: null         # the models and levels that come first: order=kda_neg,gdn_neg
metric: exact       # exact, variable, choice
lengths: []         # the columns; []: all that were scored or, of many, every fourfold one from 64
columns: [seeds, horizon, parameters, state, training, hardest]   # after the scores; a CSV has all
spread: sd          # over seeds: sd or range
by_variables: false # one line for each number of variables
