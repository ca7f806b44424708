# Programs whose variables are declared and retired along the way.
# See docs/tasks.md.
target: statebench.tasks.growing.task.GrowingTask
live: [5, 8, 16]   # variables at first; each program draws its count from this list
growth: 0.0        # further live variables an assignment; 0 keeps their number bounded
named: null        # variables ever named, before turnover; null: only those that stay live
turnover: 0.05     # further variables an assignment, each of which replaces a retired one
asked: 3           # live variables in the query
values: 10
letters: 16        # in the alphabet of the names
spelling: 3        # letters in a name; longer names follow when these run out
tuned:
  - train: {supervision: written}   # there is no fixed set of registers for `state` to label
