"""A task folder for lm-evaluation-harness."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from statebench.data.export import write_rows
from statebench.runtime.files import write_atomically
from statebench.tasks.examples import ROW_VERSION

# The harness resolves a data file against the working directory. This lets the folder be moved.
LOADER = '''"""Loads the rows that lie beside this file."""

from pathlib import Path

import datasets


def load(*, rows, **_):
    return datasets.load_dataset("json", data_files={"test": str(Path(__file__).with_name(rows))})
'''
LOADER_FILE = "statebench_rows.py"


def task_name(*parts: object) -> str:
    return re.sub(r"\W", "_", "_".join(map(str, ("statebench", *parts))), flags=re.ASCII)


def task_files(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / f"{name}.yaml", folder / f"{name}.jsonl"


def write_task(folder: Path, name: str, rows: Iterable[dict[str, Any]]) -> None:
    """One task of a folder that may hold several, all under the tag `statebench`."""
    task_file, rows_file = task_files(folder, name)
    task = {
        "task": name,
        "tag": ["statebench"],
        "dataset_kwargs": {"rows": rows_file.name},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "prefix",
        "doc_to_choice": "choices",
        "doc_to_target": "correct_choice_index",
        "target_delimiter": " ",
        "metric_list": [
            {"metric": metric, "aggregation": "mean", "higher_is_better": True}
            for metric in ("acc", "acc_norm")
        ],
        "metadata": {"version": ROW_VERSION},
    }
    write_rows(rows_file, rows)
    write_atomically(folder / LOADER_FILE, LOADER)
    loader = f"custom_dataset: !function {Path(LOADER_FILE).stem}.load\n"
    write_atomically(task_file, yaml.safe_dump(task, sort_keys=False) + loader)
