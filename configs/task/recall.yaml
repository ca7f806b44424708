# Multi-query associative recall.
# See docs/tasks.md.
target: statebench.tasks.recall.RecallTask
keys: 256     # in the vocabulary, and so the most pairs that a prompt can have
values: 64
queries: 16   # keys that are asked, or all of them in a shorter prompt
tuned:
  - train: {supervision: answer}   # it has no trace
