"""`statebench export`: problems as JSON Lines in the published schema."""

import json
from dataclasses import dataclass
from pathlib import Path

from statebench.config.composing import compose
from statebench.config.settings import AnyFormat
from statebench.data import make_row, write_rows
from statebench.data.harness import task_files, task_name, write_task
from statebench.runtime.files import check_output_file
from statebench.runtime.schema import Checked, Count, Text, Whole, from_data, require
from statebench.tasks import Family, build_problem, build_vocabulary


@dataclass(frozen=True)
class ExportConfig(Checked):
    level: Text
    task: Family
    format: AnyFormat
    length: Whole
    samples: Count
    seed: Whole
    split: Text
    out: str | None
    overwrite: bool
    harness: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(format=self.task.read_format(self.format))
        require(bool(self.out) or not self.harness, "out", "a folder when harness=true", self.out)
        is_parquet = str(self.out).endswith(".parquet")
        require(not is_parquet, "out", "a JSON Lines file, such as rows.jsonl", self.out)


def main(arguments: list[str]) -> None:
    config = from_data(ExportConfig, compose("export", arguments))
    vocabulary = build_vocabulary(config.format, config.task)
    problem = build_problem(config.task, config.level, config.format, vocabulary)
    rows = (
        make_row(problem, seed=config.seed, split=config.split, index=index, length=config.length)
        for index in range(config.samples)
    )
    if config.out is None:
        for row in rows:
            print(json.dumps(row))
    elif config.harness:
        name = task_name(config.task.name, config.level, config.format.name, config.length)
        for path in task_files(Path(config.out), name):
            check_output_file(path, config.overwrite)
        write_task(Path(config.out), name, rows)
        print(f"wrote the task {name}, of {config.samples} rows, to {config.out}")
    else:
        check_output_file(Path(config.out), config.overwrite)
        write_rows(Path(config.out), rows)
        print(f"wrote {config.samples} rows to {config.out}")
