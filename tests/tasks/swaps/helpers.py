from dataclasses import replace
from functools import cache
from importlib.resources import files

import yaml
from hypothesis import strategies as st

from statebench.tasks import build_problem, build_vocabulary, make_example
from statebench.tasks.swaps import Format, Task
from statebench.tasks.swaps.interpreter import parse

CONFIGS = files("statebench.configs")
FORMATS = ("code", "spreadsheet", "ruler", "rooms", "cubes", "lights")


def config(group, name):
    return yaml.safe_load((CONFIGS / group / f"{name}.yaml").read_text())


@cache
def load_format(name):
    return Format.from_mapping(config("format", name))


@cache
def _preset(name):
    return Task(**config("task", name))


def load_task(preset="small", **changes):
    return replace(_preset(preset), **changes)


def problem_of(task, level="general", format="code"):
    wording = load_format(format)
    return build_problem(task, level, wording, build_vocabulary(wording, task))


def example_of(problem, index=0, length=32, seed=0):
    return make_example(problem, seed=seed, split="test", index=index, length=length)


def read(problem, tokens):
    """The lines that the independent interpreter finds in the decoded tokens."""
    return parse(problem.vocabulary.decode(tokens), problem.format, problem.task.values)


def program_of(task, level, index, length, format="code"):
    problem = problem_of(task, level, format)
    return read(problem, example_of(problem, index, length).prompt)


def answers(problem, tokens):
    return {line.target: line.value for line in read(problem, tokens)}


def tasks(**fixed):
    """Any valid task, with no filler unless `fixed` asks for it."""
    fields = {
        "variables": st.lists(st.integers(2, 16), min_size=1, max_size=3),
        "values": st.sampled_from([3, 4, 10, 100]),
        "resets": st.sampled_from([(0, 0), (1, 1), (1, 64), (5, 9)]),
        "pairs": st.sampled_from(["uniform", "balanced"]),
        "increments": st.sampled_from(["landing", "independent"]),
        "rewrites": st.sampled_from(["restate", "ignored"]),
        "options": st.sampled_from(["published", "exchangeable"]),
    }
    return st.builds(load_task, **fields | {key: st.just(value) for key, value in fixed.items()})


indices = st.integers(0, 10**6)
lengths = st.integers(3, 150)
