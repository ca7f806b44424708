# One bit that is written, read or left alone.
# See docs/tasks.md.
target: statebench.tasks.flip_flop.FlipFlopTask
ignore: 0.8   # share of the instructions that are to be ignored
