"""The code of a class that was defined in a notebook or a script, read from memory.

No file says what such a class is now, since a cell can be run again at any time.
"""

import dis
import hashlib
import inspect
import re
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

LIVE = "__main__"
#: In a run's copy, the hashes that the original had. Bytecode differs between versions of Python.
KNOWN_HASHES = "__statebench_hashes__"
_PLAIN = (bool, int, float, complex, str, bytes, type(None))
#: What Python itself adds to a class, some of it only once the class has been used.
_NO_CODE = (
    *("__doc__", "__dict__", "__weakref__", "__firstlineno__"),
    *("__annotations__", "__slotnames__"),
)


def is_live(module: str) -> bool:
    return module == LIVE and sys.modules[LIVE].__spec__ is None


def read_live(
    names: Sequence[str], scope: Mapping[str, Any] | None = None
) -> tuple[str, list[str]]:
    """A hash of these objects and all that they use there, and the other modules that they use."""
    reader, scope = _Reader(), vars(sys.modules[LIVE]) if scope is None else scope
    found = [reader.read(scope.get(name.partition(".")[0])) for name in names]
    own = hashlib.sha256(ascii(found).encode()).hexdigest()[:16]
    return scope.get(KNOWN_HASHES, {}).get(" ".join(names), own), sorted(reader.modules)


class _Reader:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: set[int] = set()

    def read(self, thing: Any) -> object:
        if isinstance(thing, _PLAIN):
            return thing
        if isinstance(thing, list | tuple):
            return [self.read(each) for each in thing]
        if isinstance(thing, set | frozenset):
            return sorted(ascii(self.read(each)) for each in thing)
        if isinstance(thing, Mapping):
            return self.read(list(thing.items()))
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
            return thing.__name__
        if isinstance(thing, property):
            return self.read([thing.fget, thing.fset])
        if isinstance(thing, type) or inspect.isroutine(thing := inspect.unwrap(thing)):
            return self._definition(thing)
        if hasattr(thing, "tolist"):  # a tensor or an array
            return ascii(thing.tolist())
        if isinstance(thing, partial):
            return self.read([thing.func, thing.args, thing.keywords])
        if type(thing).__module__ != LIVE:  # such as a namespace of settings, or an activation
            return self._definition(type(thing)), re.sub(r" at 0x\w+", "", repr(thing))
        is_new = id(thing) not in self._seen
        self._seen.add(id(thing))
        return self._definition(type(thing)), is_new and self.read(getattr(thing, "__dict__", None))

    def _definition(self, thing: Any) -> object:
        home = getattr(thing, "__module__", None)
        if home != LIVE or id(thing) in self._seen:
            self.modules |= {home} - {LIVE} if isinstance(home, str) else set()
            return home, getattr(thing, "__qualname__", "")
        self._seen.add(id(thing))
        if not isinstance(thing, FunctionType):
            members = {name: item for name, item in vars(thing).items() if name not in _NO_CODE}
            return self.read([getattr(thing, "__bases__", ()), members])
        enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
        given = self.read([thing.__defaults__, thing.__kwdefaults__, enclosed])
        return given, self._code(thing.__code__, thing.__globals__)

    def _code(self, code: CodeType, scope: Mapping[str, Any]) -> object:
        constants = [
            self._code(each, scope) if isinstance(each, CodeType) else self.read(each)
            for each in code.co_consts
        ]
        loaded = (each.argval for each in dis.get_instructions(code) if "GLOBAL" in each.opname)
        return code.co_code, code.co_names, constants, self.read(list(map(scope.get, loaded)))
