"""Families of tasks, and their examples and batches in tokens. This imports no torch."""

from statebench.tasks.batches import Batch
from statebench.tasks.errors import TaskError
from statebench.tasks.examples import Example
from statebench.tasks.family import Family, Lexicon, Notation, Sample, build_vocabulary
from statebench.tasks.problem import Problem, build_problem, make_example, training_batch
from statebench.tasks.vocabulary import PAD_ID, Vocabulary

__all__ = [
    "PAD_ID",
    "Batch",
    "Example",
    "Family",
    "Lexicon",
    "Notation",
    "Problem",
    "Sample",
    "TaskError",
    "Vocabulary",
    "build_problem",
    "build_vocabulary",
    "make_example",
    "training_batch",
]
