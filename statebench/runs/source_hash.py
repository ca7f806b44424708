"""Which Python code a model and its task are made of, beyond the package as it ships.

That is a user's own modules, and any built-in model file that has been edited. `models/stock.json`
holds the hashes of those files as they ship, so an upgrade counts as no edit. Whoever changes one
for good says what that means for existing runs:

    python -m statebench.runs.source_hash harmless    # no result changes, so they stay valid
    python -m statebench.runs.source_hash changed     # they belong to the code as it was
"""

import ast
import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path

from statebench.models.config import ModelConfig
from statebench.runs.live_code import LIVE, is_live, read_live
from statebench.tasks import Family

BUILT_IN = "statebench.models"
MODELS = (Path(__file__).parents[1] / "models").resolve()
STOCK = MODELS / "stock.json"
#: These load their back ends by name, so each counts as a whole.
RULES = (f"{BUILT_IN}.delta_rule", f"{BUILT_IN}.dplr")
#: Each of the user's own modules as it was hashed: its path under the import root, and its text.
SOURCES: dict[str, tuple[Path, bytes]] = {}


def code_of(model: ModelConfig, task: Family | None = None) -> dict[str, str]:
    """A hash for each such module, by its name."""
    return code_behind([*classes_of(model), *([task.target] if task else [])])


def classes_of(model: ModelConfig) -> list[str]:
    mixers = [str(model.mixers[kind].get("target", "")) for kind in model.pattern]
    return [f"{BUILT_IN}.backbone.Backbone", *mixers]


def live_names(classes: Iterable[str]) -> list[str]:
    """Of those that a notebook or a script defines."""
    return sorted({name for module, name in map(_module_and_name, classes) if is_live(module)})


def code_behind(classes: Sequence[str]) -> dict[str, str]:
    targets = [_module_and_name(each) for each in classes]
    homes = {module.partition(".")[0] for module, _ in targets}
    waiting, hashes = [module for module, _ in targets], {}
    if live := live_names(classes):
        hashes[LIVE], used = read_live(live)
        waiting += used
    while waiting:
        name = waiting.pop()
        if name not in hashes and (spec := _spec_if_followed(name, homes)):
            hashes[name], imported = _read(spec)
            waiting += imported
    shipped = stock()
    for name in hashes.keys() & shipped["hashes"].keys():
        if hashes[name] == shipped["hashes"][name]:
            hashes[name] = shipped["changed"].get(name, "")
    return {name: found for name, found in sorted(hashes.items()) if found}


def is_library(path: str | Path) -> bool:
    """Whether a file belongs to Python or to an installed package."""
    return _is_under(os.path.abspath(path), *map(os.path.abspath, sys.path))  # noqa: PTH100


@cache
def _is_under(path: str, *search_path: str) -> bool:
    return any(map(Path(path).resolve().is_relative_to, _library_folders(*search_path)))


@cache
def _library_folders(*search_path: str) -> list[Path]:
    # Packages are also installed outside site-packages, with --target or through .pth files.
    installed = (each for each in map(Path, search_path) if any(each.glob("*.dist-info")))
    return [each.resolve() for each in (Path(sysconfig.get_path("stdlib")), *installed)]


def _module_and_name(target: str) -> tuple[str, str]:
    """A target is `module:Class` or `module.Class`."""
    module, _, name = target.rpartition(":" if ":" in target else ".")
    return module, name


def _spec_if_followed(name: str, homes: set[str]) -> ModuleSpec | None:
    """Installed libraries are left out, but for those that hold a mixer."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or (top == "statebench" and not name.startswith(BUILT_IN)):
        return None
    try:
        package = find_spec(top)
        place = package and (package.origin or next(iter(package.submodule_search_locations or "")))
        if not place or (top not in (*homes, "statebench") and is_library(place)):
            return None
        # Looking for `module.function` would import the module.
        parent = find_spec(name.rpartition(".")[0]) if "." in name else None
        spec = None if parent and not parent.submodule_search_locations else find_spec(name)
    except (ImportError, ValueError):  # building the model says what is missing
        return None
    return spec if spec and spec.origin and spec.has_location else None


def _read(spec: ModuleSpec) -> tuple[str, list[str]]:
    """A module's hash and imports. Once it is imported, edits no longer reach this process."""
    if "statebench" not in vars(spec):
        path = Path(str(spec.origin))
        imported = [spec.parent] if spec.parent and spec.parent != spec.name else []
        if path.suffix == ".py":
            imported += _imports(path, path.read_bytes(), spec.parent or "")
        if spec.name in RULES:
            imported += [f"{spec.name}.{file.stem}" for file in path.parent.glob("*[!_].py")]
        vars(spec)["statebench"] = hash_of(path), imported
        is_own = path.suffix == ".py" and not is_library(path)
        if is_own and vars(spec)["statebench"][0] != stock()["hashes"].get(spec.name):
            parts = spec.name.split(".") + ["__init__"] * (path.stem == "__init__")
            SOURCES[spec.name] = Path(*parts).with_suffix(".py"), path.read_bytes()
    found: tuple[str, list[str]] = vars(spec)["statebench"]
    return found


@cache  # a module that is not imported is read again for each run of a sweep
def _imports(path: Path, content: bytes, package: str) -> tuple[str, ...]:
    found: list[str] = []
    for node in ast.walk(ast.parse(content, path)):
        if isinstance(node, ast.Import):
            found += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            found += (module, *(f"{module}.{alias.name}" for alias in node.names))
    return tuple(found)


def hash_of(path: Path) -> str:
    """Comments, docstrings, layout and the version of Python do not count."""
    return _hash(path, path.read_bytes())


@cache
def _hash(path: Path, content: bytes) -> str:
    if path.suffix == ".py":
        with suppress(RecursionError):  # a sum of hundreds of terms, say
            content = ascii(_meaning(ast.parse(content, path))).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def _meaning(node: object) -> object:
    if isinstance(node, list):
        return [_meaning(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.JoinedStr):  # some versions parse empty text into an f-string
        return [_meaning(each) for each in node.values if getattr(each, "value", None) != ""]
    if isinstance(node, ast.AST):
        fields = [(name, item) for name, item in ast.iter_fields(node) if item not in (None, [])]
        return type(node).__name__, [(name, _meaning(item)) for name, item in fields]
    return node


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache  # like the modules themselves, so that an upgrade does not disturb a running process
def stock() -> dict[str, dict[str, str]]:
    """The present `hashes`, and each file's hash when its results last `changed`."""
    return dict(json.loads(STOCK.read_bytes()))


def present_hashes() -> dict[str, str]:
    """Of the built-in model files as they are now."""
    hashes = {}
    for path in sorted(MODELS.rglob("*.py")):
        name = ".".join([BUILT_IN, *path.relative_to(MODELS).with_suffix("").parts])
        hashes[name.removesuffix(".__init__")] = hash_of(path)
    return hashes


def restocked(changes_results: bool) -> dict[str, dict[str, str]]:
    shipped, present = stock(), present_hashes()
    edited = dict(present.items() - shipped["hashes"].items()) if changes_results else {}
    return {"hashes": present, "changed": dict(sorted((shipped["changed"] | edited).items()))}


if __name__ == "__main__":
    if sys.argv[1:] not in (["harmless"], ["changed"]):
        sys.exit(__doc__)
    STOCK.write_text(json.dumps(restocked(sys.argv[1] == "changed"), indent=1) + "\n")
