"""Variables that are declared and retired along a program, with names of several tokens."""

from statebench.tasks.growing.problem import GrowingProblem
from statebench.tasks.growing.task import GrowingTask

__all__ = ["GrowingProblem", "GrowingTask"]
