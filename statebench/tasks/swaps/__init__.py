"""StateBench itself: variables that are swapped and reset, at four levels and in six formats.

Data flows `source` -> `levels` -> `lines` -> `rendering` -> `problem`, compiled by Numba.
"""

from statebench.tasks.swaps.formats import Format
from statebench.tasks.swaps.problem import SwapProblem
from statebench.tasks.swaps.task import LEVELS, Task

__all__ = ["LEVELS", "Format", "SwapProblem", "Task"]
