"""`statebench sample`: one source program at all four levels, side by side."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from statebench.config.composing import compose
from statebench.reports.tables.terminal import columns
from statebench.runtime.schema import Checked, Text, Whole, from_data
from statebench.tasks import Family, TaskError, build_problem, build_vocabulary, make_example
from statebench.tasks.swaps import LEVELS, Format, SwapProblem, Task
from statebench.tasks.swaps.lines import prompt_lines, query_lines
from statebench.tasks.swaps.questions import make_question
from statebench.tasks.swaps.rendering import render


@dataclass(frozen=True)
class SampleConfig(Checked):
    task: Task
    format: Format
    length: Whole
    seed: Whole
    split: Text
    index: Whole


def main(arguments: list[str]) -> None:
    data = compose("sample", arguments)
    if not isinstance(task := from_data(Family, data["task"], "task"), Task):
        print(_of_another_family(task, data))
        return
    config = from_data(SampleConfig, data)
    vocabulary = build_vocabulary(config.format, config.task)
    listings, refusals = [], []
    for level in LEVELS:
        try:
            problem = SwapProblem(config.task, level, config.format, vocabulary)
        except TaskError as refusal:
            refusals.append(refusal)
        else:
            listings.append([level, "", *_listing(problem, config)])
    if not listings:
        raise refusals[0]
    print(columns(list(zip(*listings, strict=True))))
    for reason in refusals:
        print(f"\n{reason}")


def _of_another_family(task: Family, data: dict[str, Any]) -> str:
    format = task.read_format(data["format"])
    vocabulary, listings = build_vocabulary(format, task), []
    address = {key: data[key] for key in ("seed", "split", "index", "length")}
    for level in task.levels or (task.name,):
        example = make_example(build_problem(task, level, format, vocabulary), **address)
        texts = (vocabulary.decode(each) for each in (example.prompt, example.answer))
        listings.append("\n\n".join([level, *texts]).replace("; ", ";\n").splitlines())
    return columns(list(zip_longest(*listings, fillvalue="")))


def _listing(problem: SwapProblem, config: SampleConfig) -> list[str]:
    """The prompt, a gap and the query, with one string a line."""
    task = problem.task
    question = make_question(
        task,
        problem.level,
        seed=config.seed,
        split=config.split,
        index=config.index,
        length=config.length,
    )
    prompt, _ = prompt_lines(
        question.program, question.variables, task.values, problem.filler, question.key
    )
    texts = [
        " ".join(problem.vocabulary.decode(render(line[None], problem.phrasebook)).split())
        for line in np.concatenate([prompt, query_lines(question.answer)])
    ]
    return [*texts[: len(prompt)], "", *texts[len(prompt) :]]
