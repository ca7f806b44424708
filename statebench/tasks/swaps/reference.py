"""The generator again, in plain Python, written to be read beside `docs/tasks.md`.

It draws from `random.Random`, so it gives other programs of the same distribution. Tests compare
the two distributions, and `benchmarks/generator.py` compares the speeds.
"""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random

from statebench.tasks.swaps.formats import Format
from statebench.tasks.swaps.interpreter import Line, run, trace
from statebench.tasks.swaps.task import Task


def source_program(task: Task, format: Format, length: int, rng: Random) -> list[Line]:
    *names, scratch = format.register_words(rng.choice(task.variables))
    distinct = rng.sample(range(task.drawn_values), min(len(names), task.drawn_values))
    held = {
        name: distinct[i % len(distinct)] for i, name in enumerate(rng.sample(names, len(names)))
    }
    program = [Line("constant", name, value=value) for name, value in held.items()]
    program.append(Line("constant", scratch, value=rng.randrange(task.drawn_values)))
    rng.shuffle(program)

    resets = min(_reset_count(task, rng), length - 3)
    swaps, spare = divmod(length - resets, 3)
    program += [Line("copy", scratch, rng.choice(names)) for _ in range(spare)]

    pairs = _pairs(task, names, swaps, rng)
    to_come = Counter(name for pair in pairs for name in pair)
    span = max(1, round(0.8 * swaps))
    resets_before = Counter(i * span // resets for i in range(resets))
    times_reset: Counter[str] = Counter()
    for swap, (a, b) in enumerate(pairs):
        for _ in range(resets_before[swap]):
            target = min(names, key=lambda name: (-to_come[name], times_reset[name], rng.random()))
            every = set(range(task.drawn_values))
            held[target] = rng.choice(sorted(every - set(held.values()) or every - {held[target]}))
            program.append(Line("constant", target, value=held[target]))
            times_reset[target] += 1
        program += [Line("copy", scratch, a), Line("copy", a, b), Line("copy", b, scratch)]
        held[a], held[b] = held[b], held[a]
        to_come.subtract((a, b))
    return program


def at_level(source: Sequence[Line], task: Task, level: str, rng: Random) -> list[Line]:
    if level == "general":
        return list(source)
    opening = run(source[: len({line.target for line in source})], task.values)
    program = []
    before: dict[str, int] = {}
    for line, after in zip(source, trace(source, task.values), strict=True):
        target = line.target
        if level == "r_trivial" and task.rewrites == "restate":
            program.append(Line("constant", target, value=opening[target]))
        elif level == "r_trivial":
            program.append(Line("set_if_unset", target, value=after[target]))
        elif level == "aperiodic" or line.kind == "constant":
            program.append(Line("constant", target, value=after[target]))
        elif task.increments == "landing":
            program.append(
                Line("add", target, value=(after[target] - before[target]) % task.values)
            )
        else:
            program.append(Line("add", target, value=rng.randrange(task.drawn_values)))
        before = after
    return program


def write(program: Sequence[Line], format: Format, values: int) -> str:
    """The text of a program with no filler, followed by its query."""
    words = format.value_words(values)
    state = run(program, values)
    query = [
        Line("query", name, value=state[name]) for name in format.register_words(len(state) - 1)
    ]
    return " ".join(
        format.template(line.kind).format(
            target=line.target,
            source=line.source,
            value=words[line.value],
            number=line.value,
            modulus=values,
        )
        for line in (*program, *query)
    )


def _reset_count(task: Task, rng: Random) -> int:
    fewest, most = task.resets
    if most == 0:
        return 0
    return math.floor(math.exp(rng.uniform(math.log(fewest), math.log(most + 1))))


def _pairs(task: Task, names: Sequence[str], swaps: int, rng: Random) -> list[list[str]]:
    times_swapped: Counter[str] = Counter()
    pairs = []
    for _ in range(swaps):
        pair = rng.sample(names, 2)
        if task.pairs == "balanced":
            pair = sorted(names, key=lambda name: (times_swapped[name], rng.random()))[:2]
        times_swapped.update(pair)
        pairs.append(pair)
    return pairs
