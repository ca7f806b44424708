"""Frozen dataclasses to and from plain data. pydantic checks them, by their annotations."""

import dataclasses
import hashlib
import json
import reprlib
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_type_hints

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import ErrorDetails, PydanticKnownError, core_schema
from typing_extensions import TypedDict

from statebench.runtime.errors import UserError

T = TypeVar("T")


def _whole(value: object) -> object:
    if isinstance(value, bool | str):  # pydantic would take true for 1
        raise PydanticKnownError("int_type")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _real(value: object) -> object:
    if isinstance(value, bool | str):
        raise PydanticKnownError("float_type")
    return value


Whole = Annotated[int, BeforeValidator(_whole)]
Real = Annotated[float, BeforeValidator(_real)]
#: 7 is as good as "7". But 3.10 has already become 3.1, so that is refused.
Text = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Count = Annotated[Whole, Field(gt=0)]
Natural = Annotated[Whole, Field(ge=0)]
Positive = Annotated[Real, Field(gt=0)]
Amount = Annotated[Real, Field(ge=0)]
Proportion = Annotated[Real, Field(ge=0, le=1)]
Several = Annotated[tuple[T, ...], Field(min_length=1)]

#: What a value must be, by the start of the name of pydantic's error.
_RULES = {
    "int_": "a whole number",
    ("float_", "finite_"): "a finite number",
    "bool_": "true or false",
    "string_type": "text (put it in quotes)",
    "string_too_short": "some text",
    "tuple_": "a list in square brackets",
    "missing": "a longer list",
    "too_short": "a list of {min_length} or more",
    "too_long": "a list of at most {max_length}",
    ("dict_", "mapping_", "dataclass_"): "a mapping",
    "literal_": "one of {expected}",
    "greater_than_equal": "at least {ge:,.10g}",
    "greater_than": "above {gt:,.10g}",
    "less_than_equal": "at most {le:,.10g}",
    "less_than": "below {lt:,.10g}",
}


class Checked:
    """A base for frozen dataclasses of settings, which are checked however they are built."""

    #: Where it stands in a config, and what a bad value raises.
    _key: ClassVar[str] = ""
    _refusal: ClassVar[type[Exception]] = UserError

    def __post_init__(self) -> None:
        vars(self).update(typed(type(self), vars(self), self._key))

    def _stored(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Its plain data, given that of its fields."""
        return fields

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else from_data(cls, value, cls._key)
        )


def from_data(kind: type[T], data: Any, key: str = "") -> T:
    """Build the dataclass `kind` from the mapping that stands under `key` in a config."""
    if not isinstance(data, Mapping):
        raise UserError(f"{key or 'the config'} must be a mapping, not {data!r}")
    try:
        own_reader = getattr(kind, "from_mapping", None)
        built: T = own_reader(dict(data)) if own_reader else build(kind, data, key)
    except ValueError as error:
        raise UserError(str(error)) from error
    return built


def build(kind: Any, data: Mapping[str, Any], key: str) -> Any:
    """`from_data`, for a `from_mapping` to call."""
    for field in dataclasses.fields(kind):
        if field.name not in data and field.default is field.default_factory:  # both are MISSING
            typed(kind, data, key)  # a misspelt key is the better explanation
            raise _refusal_of(kind)(f"{key}.{field.name} is missing".lstrip("."))
    return kind(**typed(kind, data, key))


def typed(kind: Any, data: Mapping[str, Any], key: str) -> dict[str, Any]:
    """`data`, which holds any of the fields of `kind`, in the types of those fields."""
    try:
        return dict(_adapter(kind).validate_python(data))
    except ValidationError as error:
        first = error.errors()[0]
        raise _refusal_of(kind)(_explained(first, kind, key)) from first.get("ctx", {}).get("error")


def _refusal_of(kind: Any) -> type[Exception]:
    return getattr(kind, "_refusal", UserError)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    hints = get_type_hints(kind, include_extras=True)
    own = {field.name: hints[field.name] for field in dataclasses.fields(kind)}
    fields = cast(Any, TypedDict)(kind.__name__, own, total=False)
    return TypeAdapter(with_config(extra="forbid", allow_inf_nan=False)(fields))


def _explained(error: ErrorDetails, kind: Any, prefix: str) -> str:
    problem, place, facts = error["type"], error["loc"], dict(error.get("ctx", {}))
    key = ".".join(part for part in (prefix, *place) if isinstance(part, str) and part != "[key]")
    key = key.lstrip(".")
    if "expected" in facts:
        facts["expected"] = facts["expected"].replace("'", "").replace(" or ", ", ")
    if problem == "value_error":
        return str(facts["error"])
    if problem == "missing" and isinstance(place[-1], str):
        return f"{key} is missing"
    if problem == "extra_forbidden":
        facts["expected"] = ", ".join(field.name for field in dataclasses.fields(kind))
    if problem in ("extra_forbidden", "unexpected_keyword_argument") or place[-1] == "[key]":
        return f"unknown key {key}" + (f"; valid keys: {facts['expected']}" if facts else "")
    for starts, rule in _RULES.items():
        if problem.startswith(starts):  # type: ignore[arg-type]
            rule = "positive" if facts.get("gt") == 0 else rule.format(**facts)
            return f"{key} must be {rule}, not {reprlib.repr(error['input'])}"
    return f"{key}: {error['msg']}"


def to_data(value: Any, *, defaults: bool = True) -> Any:
    """The reverse of `from_data`. `defaults=False` leaves out fields that hold their default."""
    if hasattr(value, "to_mapping"):
        return to_data(value.to_mapping())
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
            if defaults or getattr(value, field.name) != field.default
        }
        value = value._stored(fields) if isinstance(value, Checked) else fields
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
    return [f"{key}={spell(ours[key])}" for key in changed] + removed


def spell(value: Any) -> str:
    """As an override's value, in one word."""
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
