# The product of a row of elements of a finite group, such as parity or S5.
# See docs/tasks.md.
target: statebench.tasks.groups.task.GroupTask
group: S5      # Zn, Dn, An or Sn (both up to 6), or a product such as A4xZ5
inputs: all    # all | generators
