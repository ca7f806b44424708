"""The records of a JSON Lines or Parquet file, one at a time. Content decides, not the name."""

import codecs
import gzip
import io
import itertools
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from statebench.runtime.errors import UserError

#: In characters. 64,000 assignments under 90% hard filler take under a third of it in any format.
MAX_ROW_SIZE = 2**28

Record = dict[str, Any]

_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_PARQUET_ROWS_AT_ONCE = 4


def read_records(path: Path) -> Iterator[tuple[str, Record]]:
    """Each record, after its place in words: "rows.jsonl, line 3"."""
    try:
        with path.open("rb") as file:
            start = file.peek(len(_PARQUET_MAGIC))
            if start.startswith(_PARQUET_MAGIC):
                yield from _parquet_records(path)
            elif start.startswith(_GZIP_MAGIC):
                yield from _json_records(path, gzip.GzipFile(fileobj=file))
            else:
                yield from _json_records(path, file)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read {path}: {reason}") from None


def _json_records(
    path: Path, file: io.BufferedReader | gzip.GzipFile
) -> Iterator[tuple[str, Record]]:
    is_utf16 = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # A stray byte in a program fails its parse, on its own line; anywhere else it does no harm.
    with io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8", errors="replace") as text:
        for number in itertools.count(1):
            where = f"{path}, line {number}"
            if not (line := text.readline(MAX_ROW_SIZE + 1)):
                return
            _check_size(len(line), where)
            # Files that were joined with `cat` have a byte-order mark at the start of each part.
            if line := line.removeprefix("\ufeff").strip():
                yield where, _parse_object(line, where)


def _parse_object(line: str, where: str) -> Record:
    try:
        record = json.loads(line, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{where}: expected one JSON object a line (column {error.colno}: {error.msg})"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where}: {error}") from None
    if not isinstance(record, dict):
        raise UserError(f"{where}: expected one JSON object a line, not a {type(record).__name__}")
    return record


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} appears {count} times")
    return dict(pairs)


def _parquet_records(path: Path) -> Iterator[tuple[str, Record]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UserError(f"{path} is Parquet, which needs: pip install '.[parquet]'") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = file.iter_batches(batch_size=_PARQUET_ROWS_AT_ONCE)
            rows = (batch.slice(i, 1) for batch in batches for i in range(len(batch)))
            for number, row in enumerate(rows, start=1):
                where = f"{path}, row {number}"
                _check_size(row.nbytes, where)
                yield where, row.to_pylist()[0]
    except pyarrow.ArrowException as error:
        raise UserError(f"cannot read {path}: {error}") from None


def _check_size(size: int, where: str) -> None:
    if size > MAX_ROW_SIZE:
        raise UserError(f"{where}: the row is over the limit of {MAX_ROW_SIZE:,} characters")
