"""Frozen dataclasses to and from plain data, with errors that name the key."""

import dataclasses
import hashlib
import json
import types
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from statebench.errors import UserError

T = TypeVar("T")

_NAMES = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}


def from_data(kind: type[T], data: Any, key: str = "") -> T:
    """Build the dataclass `kind` from the mapping that stands under `key` in a config."""
    if not isinstance(data, Mapping):
        raise UserError(f"{key or 'the config'} must be a mapping, not {data!r}")
    try:
        if own_reader := getattr(kind, "from_mapping", None):
            built: T = own_reader(dict(data))
            return built
        return kind(**_arguments(kind, data, f"{key}." if key else ""))
    except ValueError as error:
        raise UserError(str(error)) from error


def _arguments(kind: Any, data: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for name in data:
        if name not in fields:
            raise UserError(f"unknown key {prefix}{name}; valid keys: {', '.join(fields)}")
    for name, field in fields.items():
        if name not in data and field.default is dataclasses.MISSING:
            raise UserError(f"{prefix}{name} is missing")
    hints = get_type_hints(kind)
    return {name: _convert(hints[name], value, prefix + name) for name, value in data.items()}


def _convert(hint: Any, value: Any, key: str) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):  # always `X | None`
        return None if value is None else _convert(parts[0], value, key)
    if origin is Literal:
        if value not in parts:
            raise UserError(f"{key} must be one of {', '.join(map(str, parts))}, not {value!r}")
        return value
    if origin is tuple:
        any_size = parts[-1] is Ellipsis
        if not isinstance(value, list | tuple) or not (any_size or len(value) == len(parts)):
            size = "" if any_size else f" of {len(parts)}"
            raise UserError(f"{key} must be a list{size} in square brackets, not {value!r}")
        return tuple(_convert(parts[0], item, key) for item in value)
    if origin is Mapping:
        if not isinstance(value, Mapping):
            raise UserError(f"{key} must be a mapping, not {value!r}")
        return {name: _convert(parts[1], item, f"{key}.{name}") for name, item in value.items()}
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        return from_data(hint, value, key)
    return _scalar(hint, value, key) if hint in _NAMES else value


def _scalar(hint: type, value: Any, key: str) -> Any:
    if hint is str and type(value) is float:  # 3.10 has already become 3.1
        raise UserError(f"{key} must be text, so put it in quotes; it was read as {value!r}")
    if type(value) in (int, float) and abs(value) < 1e308:
        if hint in (float, str) or (hint is int and value == int(value)):  # 1e4 is a whole number
            return hint(value)
    elif type(value) is hint and hint is not float:
        return value
    raise UserError(f"{key} must be {_NAMES[hint]}, not {value!r}")


def to_data(value: Any, *, defaults: bool = True) -> Any:
    """The reverse of `from_data`. `defaults=False` leaves out fields that hold their default."""
    if hasattr(value, "to_mapping"):
        return to_data(value.to_mapping())
    if dataclasses.is_dataclass(value):
        value = {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
            if defaults or getattr(value, field.name) != field.default
        }
    if isinstance(value, Mapping):
        return {name: to_data(item, defaults=defaults) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_data(item, defaults=defaults) for item in value]
    return value


def flatten(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} becomes {"a.b": 1}."""
    flat = {}
    for name, value in data.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def differences(data: Mapping[str, Any], base: Mapping[str, Any]) -> list[str]:
    """Where `data` departs from `base`, written as overrides: ["train.lr=0.003"]."""
    ours, theirs = flatten(data), flatten(base)
    changed = [key for key in sorted(ours) if key not in theirs or ours[key] != theirs[key]]
    removed = [f"~{key}" for key in sorted(theirs.keys() - ours.keys())]
    return [f"{key}={_spell(ours[key])}" for key in changed] + removed


def _spell(value: Any) -> str:
    if isinstance(value, str) and value.isidentifier():
        return value
    return json.dumps(value, separators=(",", ":"))


def digest(data: Any) -> str:
    """A short hash of plain data that does not depend on the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:10]


def require(condition: bool, key: str, rule: str, value: object) -> None:
    """Refuse a setting: `require(steps > 0, "train.steps", "positive", steps)`."""
    if not condition:
        raise UserError(f"{key} must be {rule}, not {to_data(value)!r}")
