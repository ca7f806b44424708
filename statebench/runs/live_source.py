"""The text of classes that a notebook or a script defines, with all that they use there."""

import ast
import linecache
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from statebench.runs.live_code import LIVE, read_live


def live_source(names: Sequence[str]) -> tuple[str, bool]:
    """A module's text, and whether running it gives the very code that is in memory."""
    scope = vars(sys.modules[LIVE])
    statements = list(_definitions(scope))
    latest = {name: number for number, each in enumerate(statements) for name in _bound_by(each)}
    waiting, taken, values = [name.partition(".")[0] for name in names], set(), {}
    while waiting:
        name = waiting.pop()
        if name in latest and latest[name] not in taken:
            taken.add(latest[name])
            # `import a.b` and `import a.c` both bind a.
            taken |= {n for n, x in enumerate(statements) if _is_import_of(x, name)}
            used = ast.walk(statements[latest[name]])
            waiting += [node.id for node in used if isinstance(node, ast.Name)]
        elif name in scope and name not in latest and not name.startswith("__"):
            with suppress(ValueError, SyntaxError):  # any other value makes the copy unfaithful
                values[name] = f"{name} = {ast.literal_eval(repr(scope[name]))!r}"
    kept = [statements[number] for number in sorted(taken)]
    text = "\n\n".join([*sorted(values.values()), *map(ast.unparse, kept)]) + "\n"
    return text, _is_faithful(text, names)


def _definitions(scope: dict[str, Any]) -> Iterator[ast.stmt]:
    """The imports, functions and classes at the top level, in the order in which they ran."""
    cells = scope.get("_ih") or ["".join(linecache.getlines(scope.get("__file__", "")))]
    for cell in cells:
        with suppress(SyntaxError):
            yield from (each for each in ast.parse(cell).body if _bound_by(each))


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    return [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else []


def _is_import_of(statement: ast.stmt, name: str) -> bool:
    return isinstance(statement, ast.Import) and name in _bound_by(statement)


def _is_faithful(text: str, names: Sequence[str]) -> bool:
    """A script is compiled whole and a notebook statement by statement, to other bytecode."""
    body = ast.parse(text).body
    for units in ([body], [[each] for each in body]):
        scope: dict[str, Any] = {"__name__": LIVE}
        with suppress(Exception):
            for unit in units:
                exec(compile(ast.Module(unit, []), "<copy>", "exec", dont_inherit=True), scope)
            if read_live(names, scope)[0] == read_live(names)[0]:
                return True
    return False
