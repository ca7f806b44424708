"""A published row as an example in a trained model's vocabulary. Its program is run to check it."""

from collections.abc import Sequence

import numpy as np

from statebench.runtime.errors import UserError
from statebench.tasks.errors import TaskError
from statebench.tasks.examples import Example
from statebench.tasks.swaps.formats import Format
from statebench.tasks.swaps.interpreter import ASSIGNMENTS, Line, parse, run
from statebench.tasks.swaps.lines import LINE_NAMES, QUERY, Lines
from statebench.tasks.swaps.programs import KIND, TARGET, TMP, depths, sensitivity
from statebench.tasks.swaps.published import CODE, FIRST_VALUES, as_code, without_remarks
from statebench.tasks.swaps.rendering import make_phrasebook, render
from statebench.tasks.swaps.rows import PublishedRow
from statebench.tasks.swaps.task import Task
from statebench.tasks.text import split_tokens
from statebench.tasks.vocabulary import Vocabulary


def example_of(
    index: int, row: PublishedRow, format: Format, vocabulary: Vocabulary, task: Task
) -> Example:
    try:
        prompt = _parse(row.program, row, format)
        choices = [_parse(choice, row, format) for choice in row.choices]
    except (UserError, TaskError) as error:
        raise UserError(f"{error}{_unknown_words(row, vocabulary)}") from None
    _check_choices(choices, row.correct_choice)
    _check_program(prompt, choices[row.correct_choice], row, format)

    lines, *queries = (_for_model(text, row, format, task) for text in (prompt, *choices))
    most_variables = max(task.variables)
    kinds = np.unique(lines[:, KIND]).tolist()
    book = make_phrasebook(format, vocabulary, kinds, most_variables, min(row.values, task.values))
    options = np.stack([render(query, book) for query in queries])

    program, queried = lines[lines[:, KIND] < QUERY], queries[0][:, TARGET]
    scratch_last = np.argsort(queried == TMP, kind="stable")
    return Example(
        index=index,
        length=row.length,
        variables=row.variables,
        filler_share=row.filler_share,
        prompt=render(lines, book),
        answer=options[row.correct_choice],
        slots=scratch_last * book.widths[QUERY] + book.answer_offset,
        options=options,
        correct_option=row.correct_choice,
        depths=depths(program, most_variables)[queried[queried != TMP]],
        sensitivity=sensitivity(program, most_variables, TMP in queried),
        names=tuple(choices[0][i].target for i in scratch_last),
    )


def _unknown_words(row: PublishedRow, vocabulary: Vocabulary) -> str:
    words = dict.fromkeys(split_tokens(" ".join([row.program, *row.choices])))
    known = set(vocabulary.tokens)
    unknown = [repr(word[:40]) for word in words if word not in known and word.strip()]
    listed = ", ".join(unknown[:12]) + (", ..." if len(unknown) > 12 else "")
    return f". The model does not know the words {listed}" if unknown else ""


def _parse(text: str, row: PublishedRow, format: Format) -> list[Line]:
    readable = [format.name, *(FIRST_VALUES if format.name == CODE else ())]
    if row.formatter not in readable:
        raise UserError(
            f"formatter is {row.formatter[:40]!r}, but a model trained on format={format.name} "
            f"reads only {', '.join(readable)}"
        )
    if row.formatter != format.name:
        text = text if row.filler_share else without_remarks(text)
        text = as_code(text, row.formatter, format, row.values)
    # A template may end in a line break, which the end of a text often lacks.
    return parse(text.strip() + "\n", format, row.values)


def _check_choices(choices: Sequence[Sequence[Line]], correct: int) -> None:
    asked = [("query", line.target) for line in choices[correct]]
    for i, choice in enumerate(choices):
        if [(line.kind, line.target) for line in choice] != asked:
            raise UserError(
                f"choices[{i}] must answer for the completion's registers, in its order"
            )


def _check_program(
    prompt: Sequence[Line], answer: Sequence[Line], row: PublishedRow, format: Format
) -> None:
    if any(line.kind == "query" for line in prompt):
        raise UserError("prefix must not hold any of the answer")
    state = run(prompt, row.values)
    variables = state.keys() - {format.scratch}
    queried = [line.target for line in answer]
    if sorted(queried) not in (sorted(state), sorted(variables)):
        raise UserError(
            f"completion answers for {', '.join(queried)}, but the program sets {', '.join(state)}"
        )
    for line in answer:
        if line != (right := line._replace(value=state[line.target])):
            raise UserError(
                f"completion gives {line.target} the value {_as_written(line, row, format)}, "
                f"but the program gives {_as_written(right, row, format)}"
            )

    assignments = sum(line.kind in ASSIGNMENTS for line in prompt)
    if assignments < len(prompt) and row.filler_share == 0:
        raise UserError("prefix has filler lines, but filler_proportion is 0 or missing")
    length = assignments - len(state)
    if (len(variables), length) != (row.variables, row.length):
        raise UserError(
            f"num_variables is {row.variables} and num_extra_assignments {row.length}, "
            f"but the program has {len(variables)} and {length}"
        )


def _for_model(lines: Sequence[Line], row: PublishedRow, format: Format, task: Task) -> Lines:
    """`lines` as an array, if the model knows all of their names and values."""
    *names, scratch = format.register_words(max(task.variables))
    registers = {name: i for i, name in enumerate(names)} | {scratch: TMP}
    array = np.empty((len(lines), 3), np.int32)
    for i, line in enumerate(lines):
        for name in (line.target, line.source):
            if name and name not in registers:
                raise UserError(
                    f"the model cannot say the variable {name}: it knows {', '.join(registers)}"
                )
        if line.kind.endswith("add") and row.values > task.values:
            raise UserError(f"the model cannot say mod {row.values}: task.values={task.values}")
        if line.value >= min(row.values, task.values):
            raise UserError(
                f"the model cannot say the value {_as_written(line, row, format)}: it has "
                f"task.values={task.values}, and the row num_values={row.values}"
            )
        operand = registers[line.source] if line.source else line.value
        array[i] = LINE_NAMES.index(line.kind), registers.get(line.target, 0), operand
    return array


def _as_written(line: Line, row: PublishedRow, format: Format) -> str:
    if format.values is None or line.kind == "medium":
        return str(line.value + FIRST_VALUES.get(row.formatter, 0))
    return format.values[line.value]
