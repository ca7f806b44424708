"""A run's copy of the user's own source. It is read for differences, and run only on request."""

import difflib
import json
import logging
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from itertools import product
from pathlib import Path
from types import CodeType, ModuleType

from statebench.config.settings import RunConfig
from statebench.runs.live_code import KNOWN_HASHES, LIVE, read_live
from statebench.runs.live_source import live_source
from statebench.runs.source_hash import SOURCES, classes_of, hash_of, live_names
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_atomically
from statebench.tasks.problem import problem_class

log = logging.getLogger(__name__)

#: What a notebook or a script defined, and the hashes that show that it is whole.
LIVE_FILE, LIVE_RECORD = Path(f"{LIVE}.py"), Path(f"{LIVE}.json")
MOST_LINES_SHOWN = 60

_trusted: list[Path] = []


def keep_copy(folder: Path, config: RunConfig, modules: Collection[str]) -> None:
    files = dict(SOURCES[name] for name in modules if name in SOURCES)
    is_whole = False
    if groups := _live_groups(config):
        text, is_whole = live_source(groups[0])
        files[LIVE_FILE] = text.encode()
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, content)
    if is_whole:
        hashes = {" ".join(names): read_live(names)[0] for names in groups}
        record = {"format_version": 1, "file": hash_of(folder / LIVE_FILE), "hashes": hashes}
        write_atomically(folder / LIVE_RECORD, json.dumps(record))
    elif groups:
        log.warning(
            "the run's copy of %s is not whole, so trust_code=true will not open it. To share a "
            "run, put the class and what it uses in a module",
            ", ".join(groups[0]),
        )


def _live_groups(config: RunConfig) -> list[list[str]]:
    """All the names that a notebook defines for the run, and then each set that is hashed."""
    families = [part.task for part in config.parts]
    model, tasks = classes_of(config.model), [each.target for each in families]
    # Nothing names a family's own `Problem`, and without it the family would give other programs.
    problems = [f"{x.__module__}.{x.__qualname__}" for x in map(problem_class, families)]
    groups = [
        [*model, *tasks, *problems],
        *([*model, task] for task in tasks),
        model,
        *([x] for x in tasks),
    ]
    return [names for names in map(live_names, groups) if names]


def changes_since(folder: Path, config: RunConfig, modules: Collection[str]) -> str:
    """From the copy of `modules` to the present code, as a unified diff."""
    files = dict(SOURCES[name] for name in sorted(modules) if name in SOURCES)
    if LIVE in modules and (groups := _live_groups(config)):
        files[LIVE_FILE] = live_source(groups[0])[0].encode()
    lines: list[str] = []
    for path, now in files.items():
        if (folder / path).is_file():
            texts = ((folder / path).read_bytes(), now)
            old, new = (each.decode(errors="replace").splitlines() for each in texts)
            lines += difflib.unified_diff(old, new, str(folder / path), f"{path} now", lineterm="")
    cut = ["..."] if len(lines) > MOST_LINES_SHOWN else []
    return "".join(f"\n{line}" for line in [*lines[:MOST_LINES_SHOWN], *cut])


def advice_on(folder: Path) -> str:
    """The end of a refusal that is about a run's code."""
    if not folder.is_dir() or folder.resolve() in _trusted:
        return ""
    return f". The run keeps its own code in {folder}: read it, and add trust_code=true to run it"


def refuse_code_inside(run: Path, stored: object) -> None:
    """A run's folder may lie on Python's path, and a `target` in its config must not lead there."""
    for target in _targets_in(stored):
        parts = re.split(r"[.:]", target)
        for root, count in product(sys.path, range(1, len(parts) + 1)):
            place = Path(root, *parts[:count])
            for file in (place.with_name(f"{place.name}.py"), place / "__init__.py"):
                if file.is_file() and file.absolute().parent.resolve().is_relative_to(
                    run.resolve()
                ):
                    raise UserError(f"{run} names {target}, which would run its own file {file}")


def _targets_in(data: object) -> Iterator[str]:
    if isinstance(data, dict) and isinstance(data.get("target"), str):
        yield data["target"]
    for part in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _targets_in(part)


@contextmanager
def trusting(folders: Iterable[Path]) -> Iterator[None]:
    """Within this block, the modules in these copies are imported in place of any others."""
    folders = [folder.resolve() for folder in folders if folder.is_dir()]
    files: dict[Path, Path] = {}
    for folder in folders:
        for file in sorted(folder.rglob("*.py")):
            if hash_of(other := files.setdefault(file.relative_to(folder), file)) != hash_of(file):
                raise UserError(f"trust_code: {other} and {file} differ, so open one run at a time")
    main = files.pop(LIVE_FILE, None)
    finder = _Finder(
        {".".join(p.with_suffix("").parts).removesuffix(".__init__"): x for p, x in files.items()}
    )
    with ExitStack() as stack:
        _trusted.extend(folders)
        stack.callback(_trusted.clear)
        for name in finder.files:
            if not name.startswith("statebench."):  # the package holds on to its own modules
                stack.callback(_put_back, name, sys.modules.pop(name, None))
        sys.meta_path.insert(0, finder)
        stack.callback(sys.meta_path.remove, finder)
        if main:
            stack.callback(_put_back, LIVE, sys.modules[LIVE])
            _run_as_main(main)
        yield


def _put_back(name: str, module: ModuleType | None) -> None:
    sys.modules.pop(name, None)
    sys.modules.update({name: module} if module else {})


def _run_as_main(file: Path) -> None:
    record = file.with_name(LIVE_RECORD.name)
    known = json.loads(record.read_bytes()) if record.is_file() else {}
    if known.get("file") != hash_of(file):
        raise UserError(f"trust_code: {file} is not whole, or has been edited since the training")
    sys.modules[LIVE] = module = ModuleType(LIVE)
    vars(module)[KNOWN_HASHES] = known["hashes"]
    exec(_Loader(LIVE, str(file)).get_code(LIVE), vars(module))


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """From the text that the user could read, and never from bytecode that came with it."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, files: dict[str, Path]) -> None:
        self.files = files

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if file := self.files.get(name):
            return spec_from_file_location(name, file, loader=_Loader(name, str(file)))
        is_parent = any(each.startswith(f"{name}.") for each in self.files)
        if is_parent and not name.startswith("statebench") and not PathFinder.find_spec(name, path):
            spec = ModuleSpec(name, None, is_package=True)  # a folder with no __init__.py
            spec.submodule_search_locations = [os.devnull]
            return spec
        return None
