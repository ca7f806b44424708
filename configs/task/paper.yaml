# StateBench as published, shortcuts included. Report this one in a paper.
name: paper
variables: [2, 4, 8, 16]
values: 100
resets: [1, 64]
pairs: balanced
increments: landing
rewrites: restate
options: published
filler_shares: [0.0, 0.25]
filler_difficulty: easy
