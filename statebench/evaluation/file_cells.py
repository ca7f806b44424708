"""Cells made of the rows of a file, in the published schema."""

import dataclasses
import hashlib
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from statebench.data import read_examples
from statebench.data.row import FileContent
from statebench.evaluation.cells import Cell, filler_variant, precision_variant, target_variant
from statebench.schema import digest
from statebench.settings import EvalConfig, RunConfig
from statebench.tasks import Example, Vocabulary


@dataclass
class _Group:
    #: Where its examples start in the spool.
    offsets: list[int] = field(default_factory=list)
    tokens: int = 0
    #: Of the rows as the model reads them. Earlier releases named the file by it.
    hasher: Any = field(default_factory=hashlib.sha256)


@contextmanager
def file_cells(
    path: Path, config: RunConfig, vocabulary: Vocabulary, settings: EvalConfig
) -> Iterator[list[Cell]]:
    """One cell for each level, formatter, filler and length in the file.

    The whole file is checked before any row is scored. Meanwhile the rows wait in an unnamed
    temporary file, since they may not fit in memory.
    """
    with tempfile.TemporaryFile() as spool:
        groups: dict[tuple[str, str, float, tuple[str, ...], int], _Group] = {}
        rows = read_examples(path, format=config.format, vocabulary=vocabulary, task=config.task)
        content = FileContent()
        for number, row in enumerate(rows):
            assert row.row
            content.add(row.row)
            example = dataclasses.replace(row.example, index=number)
            filler = filler_variant(example.filler_share, row.filler_difficulty)
            key = (row.level, row.formatter, example.filler_share, filler, example.length)
            group = groups.setdefault(key, _Group())
            group.offsets.append(spool.tell())
            group.tokens += len(example.prompt)
            for part in (example.prompt, example.options, [number, example.correct_option]):
                group.hasher.update(np.asarray(part, np.int64).tobytes())
            pickle.dump(example, spool)

        def reader(offsets: list[int]) -> Any:
            def examples(indices: range) -> Iterator[Example]:
                for index in indices:
                    spool.seek(offsets[index])
                    yield pickle.load(spool)

            return examples

        former = f"data={digest(sorted(group.hasher.hexdigest() for group in groups.values()))}"
        present = content.label()
        trained, precision = target_variant(config, None), precision_variant(settings)
        yield [
            Cell(
                level=level,
                task="data",
                format=formatter,
                length=length,
                filler_share=share,
                variant=(*trained, present, *precision, *filler),
                samples=len(group.offsets),
                tokens=group.tokens // len(group.offsets),
                examples=reader(group.offsets),
                source={"formatter": formatter},
                origin=str(path.resolve()),
                former_variant=(*trained, former, *precision, *filler),
            )
            for (level, formatter, share, filler, length), group in sorted(groups.items())
        ]
