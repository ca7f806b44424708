# An easier StateBench, with 5 variables and 10 values. It goes with scale=tiny.
# Five variables give the group S5, which is not solvable.
name: small
variables: [5]            # each program draws its count from this list
values: 10
resets: [1, 64]           # fewest and most, log-uniform; [0, 0] for none
pairs: uniform            # uniform | balanced
increments: landing       # at level=soluble: landing | independent
rewrites: restate         # at level=r_trivial: restate | ignored
options: published        # published | exchangeable
filler_shares: [0.0]      # each training program draws its share of filler lines from this list
filler_difficulty: easy   # easy | medium | hard
