# @package _global_
# statebench compare table=sweeps/a a=kda_neg b=gdn_neg
table: null         # results.csv files, runs, sweeps or patterns, with commas between them
filter: {}          # filter.model=gdn_neg,kda_neg filter.level=general filter.train.lr=0.02
a: {}               # a model; narrow it as a filter does: a.train.lr=0.02, a.train.lr=default
b: {}
metric: exact       # exact, variable, choice
out: null           # a .csv, beside what is printed
overwrite: false
