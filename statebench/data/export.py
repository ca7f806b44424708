"""Our problems as JSON Lines, with the published field names."""

import gzip
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from statebench.data.row import FORMAT_VERSION, NO_FILLER, PUBLISHED_LEVELS
from statebench.errors import UserError
from statebench.files import PARTIAL_SUFFIX
from statebench.tasks import Problem, make_example


def make_row(problem: Problem, *, seed: int, split: str, index: int, length: int) -> dict[str, Any]:
    """The program that `make_example` gives for the same arguments, as text."""
    example = make_example(problem, seed=seed, split=split, index=index, length=length)
    task, format, decode = problem.task, problem.format, problem.vocabulary.decode
    complexity = PUBLISHED_LEVELS[problem.level]
    source_id = f"{task.name}-{split}-{seed}-{length}-{index}"
    return {
        "format_version": FORMAT_VERSION,
        "example_id": f"{format.name}--{complexity}--{source_id}",
        "source_example_id": source_id,
        "prefix": f"{format.instruction}\n\n{decode(example.prompt)}",
        "completion": decode(example.answer),
        "choices": [decode(option) for option in example.options],
        "correct_choice_index": example.correct_option,
        "complexity": complexity,
        "formatter": format.name,
        "num_variables": example.variables,
        "num_values": task.values,
        "num_assignments": example.variables + 1 + length,
        "num_extra_assignments": length,
        "filler_proportion": example.filler_share,
        "filler_distraction": task.filler_difficulty if example.filler_share else NO_FILLER,
    }


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """Stream `rows` to `path`, compressed if it ends in .gz. It appears only when complete."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with gzip.open(partial, "wb") if path.suffix == ".gz" else partial.open("wb") as file:
            for row in rows:
                file.write(json.dumps(row).encode() + b"\n")
        partial.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
