# StateBench with its known shortcuts closed.
# See docs/tasks.md.
name: strict
variables: [5, 8, 16]
values: 100
resets: [1, 64]
pairs: uniform
increments: independent
rewrites: ignored
options: exchangeable
filler_shares: [0.0]
filler_difficulty: easy
