"""Our problems as JSON Lines, with the published field names."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from statebench.runtime.files import replacing
from statebench.tasks import Problem, make_example
from statebench.tasks.examples import ROW_VERSION


def make_row(problem: Problem, *, seed: int, split: str, index: int, length: int) -> dict[str, Any]:
    """The program that `make_example` gives for the same arguments, as text."""
    example = make_example(problem, seed=seed, split=split, index=index, length=length)
    task, format, decode = problem.task, problem.format, problem.vocabulary.decode
    columns = problem.columns(example)
    source_id = f"{task.name}-{split}-{seed}-{length}-{index}"
    return {
        "format_version": ROW_VERSION,
        "example_id": f"{format.name}--{columns['complexity']}--{source_id}",
        "source_example_id": source_id,
        "prefix": f"{format.instruction}\n\n{decode(example.prompt)}",
        "completion": decode(example.answer),
        "choices": [decode(option) for option in example.options],
        "correct_choice_index": example.correct_option,
        **columns,
    }


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """Stream `rows` to `path`, compressed if it ends in .gz. It appears only when complete."""
    opened: Any = gzip.open if path.suffix == ".gz" else open
    with replacing(path) as partial, opened(partial, "wb") as file:
        file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
