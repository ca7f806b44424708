"""Group word problems: the product of a row of elements of a finite group."""

from statebench.tasks.groups.problem import GroupProblem
from statebench.tasks.groups.task import GroupTask

__all__ = ["GroupProblem", "GroupTask"]
