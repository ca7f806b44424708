"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import fcntl
import glob
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from statebench.runtime.errors import UserError

log = logging.getLogger(__name__)

PARTIAL_SUFFIX = ".partial"
LOCK = ".lock"


def check_format_version(found: object, known: int, source: object) -> None:
    if found not in range(1, known + 1):
        raise UserError(
            f"{source} has format version {found}, and this release of statebench-lab reads "
            f"up to {known}; it is damaged or needs a newer release"
        )


def listed(text: str | None) -> list[str]:
    """Of `a,b` or `[a,b]`."""
    text = text or ""
    items = (text[1:-1] if text.startswith("[") and text.endswith("]") else text).split(",")
    return [item.strip() for item in items if item.strip()]


def matching_paths(text: str, key: str, *, folders_only: bool = False) -> Iterator[list[Path]]:
    """For a path, or for each of several patterns with commas between them, what it names."""
    for part in (
        Path(each).expanduser() for each in ([text] if Path(text).exists() else listed(text))
    ):
        if part.exists() or not glob.has_magic(str(part)):
            yield [part]
            continue
        # What exists is no pattern, even with brackets in its name.
        root = next(parent for parent in part.parents if parent.exists())
        below = glob.glob(str(part.relative_to(root)), root_dir=root)  # noqa: PTH207
        paths = [
            root / name for name in sorted(below) if (root / name).is_dir() or not folders_only
        ]
        if not paths:
            raise UserError(f"{key}={part} matches {'no folder' if folders_only else 'nothing'}")
        yield paths


def write_atomically(path: Path, content: str | bytes) -> None:
    """Afterwards `path` holds all of `content` or, if this fails, what it held before."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_outputs(files: Mapping[Path, str | bytes], overwrite: bool) -> None:
    """A command's results. Unless `overwrite`, write none if any would change a file."""
    contents = {path: x.encode() if isinstance(x, str) else x for path, x in files.items()}
    for path, content in contents.items():
        if not (path.is_file() and path.read_bytes() == content):
            check_output_file(path, overwrite)
    for path, content in contents.items():
        write_atomically(path, content)


def check_output_file(path: Path, overwrite: bool) -> None:
    """Find out before the work whether its result may be written to `path`."""
    if path.exists() and not path.is_file():
        raise UserError(f"out must name a regular file, and {path} is not one")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists; choose another out or set overwrite=true")
    make_writable_folder(path.parent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole and on the disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        with partial.open("ab") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def make_writable_folder(path: Path) -> None:
    """Create `path` if need be, and find out now, not after the work, if it takes no files."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise UserError(f"cannot write to the folder {path}: {error.strerror}") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The system drops the lock when its holder dies."""
    with (folder / LOCK).open("a") as file:
        deadline = time.monotonic() + 1  # `is_locked` holds the lock for an instant
        while not _try_lock(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise UserError(f"{folder} is in use by another process")
            time.sleep(0.05)
        yield


def done_once(
    path: Path, work: Callable[[], str], what: str, meanwhile: Callable[[], None] = lambda: None
) -> str:
    """The text that `work` gives, kept in `path`. One process does it, and the others wait."""
    if not path.exists():
        make_writable_folder(path.parent)
        with path.with_suffix(LOCK).open("a") as file:
            if not _try_lock(file, fcntl.LOCK_EX):
                log.info("waiting while another process %s", what)
                while not (path.exists() or _try_lock(file, fcntl.LOCK_EX)):
                    meanwhile()
                    time.sleep(0.2)
            if not path.exists():
                write_atomically(path, work())
    return path.read_text()


def is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    with (folder / LOCK).open() as file:
        return not _try_lock(file, fcntl.LOCK_SH)


def _try_lock(file: TextIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        log.warning("the file system has no locks, so nothing guards %s", Path(file.name).parent)
    return True
