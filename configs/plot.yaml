# statebench plot table=results/study/results.csv plot.floor=true
table: null         # a results.csv
out: null           # the folder for the figure; null: the table's

plot:
  metric: exact     # exact, variable, choice
  floor: false      # draw the best solver that does not track state
