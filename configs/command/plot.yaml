# @package _global_
# statebench plot table=sweeps/a baselines=zoo filter.level=general size=one_column out=a.pdf
# statebench plot table=sweeps/a x=model.width y=horizon
table: null         # results.csv files, runs, sweeps or patterns, with commas between them
baselines: null     # our committed results, beside yours: published, zoo, study
filter: {}          # filter.model=gdn_neg,kda_neg filter.level=general filter.train.lr=0.02
x: null             # null: the length. Or any setting, parameters, state_size, tokens, flops or step
y: horizon          # with x: horizon, tokens_to_learn, or a score at a length, as in choice@1024
out: null           # a .pdf, .svg or .png, or a folder for all three; null: the table's folder,
                    # or figures/plot for anything but one whole table
overwrite: false
labels: {}          # 'labels.gdn_neg=Gated DeltaNet' labels.train.lr=rate; labels.KEY= hides a setting
order: null         # the models and levels that come first: order=kda_neg,gdn_neg
size: null          # one_column, two_column, or inches: 5.5 or 5.5x2; null: for a screen
title: null
caption: false      # draw the caption in the figure, and do not print it
bands: true         # the range of the seeds, or one seed's 95% interval

plot:
  metric: exact     # exact, variable, choice; also metric=, as for table
  floor: null       # draw the best solver that does not track state; null: for choice
