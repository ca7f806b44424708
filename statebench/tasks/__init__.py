"""The benchmark: programs, levels, formats, and batches of tokens. NumPy and Numba only.

Data flows `source` -> `levels` -> `lines` -> `rendering` -> `batches` or `examples`.
"""

from statebench.tasks.batches import Batch, training_batch
from statebench.tasks.errors import TaskError
from statebench.tasks.examples import Example, make_example
from statebench.tasks.formats import Format
from statebench.tasks.problem import Problem
from statebench.tasks.task import LEVELS, Task
from statebench.tasks.vocabulary import PAD_ID, Vocabulary, build_vocabulary

__all__ = [
    "LEVELS",
    "PAD_ID",
    "Batch",
    "Example",
    "Format",
    "Problem",
    "Task",
    "TaskError",
    "Vocabulary",
    "build_vocabulary",
    "make_example",
    "training_batch",
]
