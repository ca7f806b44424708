"""A program with its five options, before any wording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.errors import check_integer
from statebench.tasks.streams import MAX_COUNTER, batch_key, below, fold_in, open_stream, sample
from statebench.tasks.swaps.levels import draw_program, make_rules
from statebench.tasks.swaps.options import wrong_options
from statebench.tasks.swaps.programs import OPTIONS, Program, Registers, final_state
from statebench.tasks.swaps.task import OPTION_COUNT, Task, check_length


@dataclass(frozen=True, eq=False)
class Question:
    key: int  # addresses the program's random streams
    program: Program
    variables: int
    options: NDArray[np.int64]  # [5, variables + 1] final states, the scratch register last
    correct_option: int

    @property
    def answer(self) -> Registers:
        return np.asarray(self.options[self.correct_option])


def make_question(
    task: Task, level: str, *, seed: int, split: str, index: int, length: int
) -> Question:
    """Program `index` of step 0, the step that evaluation draws from."""
    check_integer("index", index, 0, MAX_COUNTER)
    check_length(length)
    key = fold_in(batch_key(seed, split, 0, length), index)
    program, variables = draw_program(make_rules(task, level), key, length)
    *answer, scratch = final_state(program, variables, task.values).tolist()

    stream = open_stream(key, OPTIONS)
    correct_option = below(stream, OPTION_COUNT)
    wrong = wrong_options(task, level, program, tuple(answer), stream)
    # Shuffled, because the fall-backs are found last and their place would give them away.
    options = [wrong[i] for i in sample(stream, len(wrong), len(wrong))]
    options.insert(correct_option, tuple(answer))
    states = np.array([(*option, scratch) for option in options], np.int64)
    return Question(key, program, variables, states, correct_option)
