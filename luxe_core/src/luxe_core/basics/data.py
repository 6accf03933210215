"""Between JSON and typed values."""

import json
import re
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from pathlib import PurePath
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

import attrs

if TYPE_CHECKING:
    import cattrs

# A parsed JSON object.
Json = dict[str, Any]

_JSON_TYPES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    dict: "object",
    Mapping: "object",
    list: "array",
    tuple: "array",
}
_SCALARS = (str, int, float, NoneType)
_COLLECTIONS = (list, tuple, set, frozenset)


class Tagged:
    """A value that is written with a `"type"`, so that it can be read back as one of a union."""

    __slots__ = ()


@cache
def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def tag_of(cls: type) -> str:
    """The `"type"` that a class's values are written with."""
    return snake_case(cls.__name__)


_COMPACT_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def to_wire(value: Any) -> bytes:
    """Compact JSON, for a request's body."""
    return _COMPACT_JSON.encode(value).encode(errors="replace")


def parse_json(text: str) -> Any:
    """The value in JSON that a model wrote, or None. NaN stays text, since no service would take it back."""
    try:
        return json.loads(text, strict=False, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def unstructure(value: Any) -> Any:
    """Turn attrs values into what `json.dumps` takes."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, _COLLECTIONS):
        return [unstructure(item) for item in value]
    if isinstance(value, dict):
        return {key: unstructure(item) for key, item in value.items()}
    if attrs.has(type(value)):
        fields = {field.name: unstructure(getattr(value, field.name)) for field in attrs.fields(type(value))}
        return {"type": tag_of(type(value)), **fields} if isinstance(value, Tagged) else fields
    if isinstance(value, PurePath):
        return str(value)
    return value.value if isinstance(value, Enum) else value


def structure(data: Any, kind: Any, where: str = "value") -> Any:
    """Turn parsed JSON into `kind`, or raise a ValueError that names the place below `where`.

    Keys that an attrs class has no field for are ignored, unless its class variable `refuses_other_keys` is true.
    """
    if _needs_no_converting(data, kind):
        return dict(data) if isinstance(data, dict) else data
    import cattrs

    def describe(error: BaseException, _: type | None) -> str:
        if isinstance(error, cattrs.ForbiddenExtraKeysError):
            return f"does not take {', '.join(sorted(error.extra_fields))}"
        return "is required" if isinstance(error, KeyError) else str(error.args[0])

    try:
        return _converter().structure(data, kind)
    except (cattrs.BaseValidationError, ValueError, TypeError, KeyError) as error:
        problem, _, place = cattrs.transform_error(error, where, describe)[0].rpartition(" @ ")
        raise ValueError(f"{place} {problem}") from None


def _needs_no_converting(data: Any, kind: Any) -> bool:
    """True of most settings and tool arguments, so that most runs never load cattrs, which takes 10 ms."""
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_needs_no_converting(data, member) for member in members)
    if origin is dict and members[0] is str:
        return type(data) is dict and all(_needs_no_converting(value, members[1]) for value in data.values())
    return kind is Any or (type(data) is kind and kind in (str, int, float, bool, NoneType))


def json_type(kind: Any) -> str | None:
    """The JSON Schema name of a Python type, where it has just one."""
    return "object" if attrs.has(kind) else _JSON_TYPES.get(get_origin(kind) or kind)


def _mismatch(value: Any, *expected: str | None) -> ValueError:
    return ValueError(f"must be {' or '.join(map(str, expected))}, not {json.dumps(value, default=repr):.60}")


def _scalar(value: Any, kind: type) -> Any:
    """Stricter than cattrs, for which any string is true and any value a string. A quoted number passes."""
    if type(value) is kind:
        return value
    if kind is bool and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if kind in (int, float) and re.fullmatch(r"-?\d+(\.\d+)?", str(value)):
        number = float(value)
        if kind is float or number.is_integer():
            return kind(number)
    raise _mismatch(value, {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}[kind])


def _literal(value: Any, kind: Any) -> Any:
    """One of a fixed set of values, in any letter case."""
    for choice in get_args(kind):
        if str(value).lower() == str(choice).lower():
            return choice
    raise _mismatch(value, *(f'"{choice}"' for choice in get_args(kind)))


def _union(value: Any, kind: Any) -> Any:
    """Choose a member by the value's JSON type, or among attrs classes by its tag."""
    if value is None and NoneType in get_args(kind):
        return None
    members = [member for member in get_args(kind) if member is not NoneType]
    if len(members) == 1:
        fitting = members
    elif isinstance(value, dict) and all(map(attrs.has, members)):
        fitting = [member for member in members if tag_of(member) == value.get("type")]
    else:
        fitting = [member for member in members if json_type(member) == json_type(type(value))]
    if not fitting:
        raise _mismatch(value, *dict.fromkeys(f"a JSON {json_type(member)}" for member in members))
    return _converter().structure(value, fitting[0])


@cache
def _converter() -> "cattrs.Converter":
    import cattrs
    from cattrs import cols, gen

    converter = cattrs.Converter()

    def check_shape(applies: Callable[[Any], bool], factory: Callable[..., Any], shape: type, name: str) -> None:
        """Left alone, cattrs takes a string for a list of its letters."""

        def checked(kind: Any) -> Callable[[Any, Any], Any]:
            hook = factory(kind, converter)

            def structure_checked(value: Any, _: Any) -> Any:
                if not isinstance(value, shape):
                    raise _mismatch(value, name)
                return hook(value, kind)

            return structure_checked

        converter.register_structure_hook_factory(applies, checked)

    def attrs_factory(kind: Any, _: Any) -> Any:
        if getattr(kind, "refuses_other_keys", False):
            return gen.make_dict_structure_fn(kind, converter, _cattrs_forbid_extra_keys=True)
        return converter.gen_structure_attrs_fromdict(kind)

    check_shape(lambda kind: (get_origin(kind) or kind) is list, cols.list_structure_factory, list, "a list")
    check_shape(lambda kind: Ellipsis in get_args(kind), cols.homogenous_tuple_structure_factory, list, "a list")
    check_shape(cols.is_mapping, cols.mapping_structure_factory, dict, "an object")
    check_shape(attrs.has, attrs_factory, dict, "an object")
    hooks: dict[Any, Any] = {Union: _union, UnionType: _union, Literal: _literal}
    converter.register_structure_hook_factory(
        lambda kind: get_origin(kind) in hooks, lambda kind: hooks[get_origin(kind)]
    )
    for scalar in (str, int, float, bool):
        converter.register_structure_hook(scalar, _scalar)
    return converter
