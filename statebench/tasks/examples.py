"""One program in tokens, with all that scoring needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.lines import QUERY, prompt_lines, query_lines
from statebench.tasks.problem import Problem
from statebench.tasks.programs import depths, sensitivity
from statebench.tasks.questions import make_question
from statebench.tasks.rendering import Tokens, render


@dataclass(frozen=True, eq=False)
class Example:
    """For `a <- 3; TMP <- 0; b <- 8; TMP <- a; a <- b; b <- TMP;` in `format=code`:

    the answer is `a ?= 8; b ?= 3; TMP ?= 3;`, its slots are [2, 6, 10], the depths are [1, 2] and
    the sensitivity is 5/6, since only `TMP <- 0;` does not matter.
    """

    index: int
    length: int
    variables: int
    filler_share: float
    prompt: Tokens
    answer: Tokens  # the query with the right values
    slots: NDArray[np.int64]  # where `answer` holds each variable's value, then TMP's if queried
    options: Tokens  # [5, len(answer)]
    correct_option: int
    depths: NDArray[np.int64]  # per variable
    sensitivity: float


def make_example(problem: Problem, *, seed: int, split: str, index: int, length: int) -> Example:
    """Row `index` of step 0 of `training_batch`, in time and memory linear in `length`."""
    task, book = problem.task, problem.phrasebook
    question = make_question(
        task, problem.level, seed=seed, split=split, index=index, length=length
    )
    program, variables = question.program, question.variables
    lines, share = prompt_lines(program, variables, task.values, problem.filler, question.key)
    options = np.stack([render(query_lines(state), book) for state in question.options])
    return Example(
        index=index,
        length=length,
        variables=variables,
        filler_share=share,
        prompt=render(lines, book),
        answer=options[question.correct_option],
        slots=np.arange(variables + 1) * book.widths[QUERY] + book.answer_offset,
        options=options,
        correct_option=question.correct_option,
        depths=depths(program, variables),
        sensitivity=sensitivity(program, variables, True),
    )
