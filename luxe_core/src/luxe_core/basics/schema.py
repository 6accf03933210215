"""JSON Schema from Python types, for tools' arguments and for settings."""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from .data import Json, json_type


def json_schema(kind: Any) -> Json:
    """The schema of a type. `Annotated[int, "text"]` adds a description; `None` is left out of unions."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return {**json_schema(arguments[0]), "description": arguments[1]}
    if origin is Literal:
        return {"type": json_type(type(arguments[0])), "enum": list(arguments)}
    if origin in (Union, UnionType):
        options = [json_schema(member) for member in arguments if member is not NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if attrs.has(kind):
        hints = get_type_hints(kind, include_extras=True)
        fields = attrs.fields(kind)
        required = [field.name for field in fields if field.default is attrs.NOTHING]
        return object_schema({field.name: hints[field.name] for field in fields}, required)
    name = json_type(kind)
    if name == "array":
        return {"type": name, "items": json_schema(arguments[0]) if arguments else {}}
    if name == "object":  # unless told that any keys will do, a strict service lets the model send only {}
        values = json_schema(arguments[1]) if arguments else {}
        return {"type": name, "additionalProperties": values or True}
    if name is None and kind is not Any:
        raise TypeError(f"{kind!r} has no JSON form")
    return {"type": name} if name else {}


def object_schema(properties: Mapping[str, Any], required: Sequence[str]) -> Json:
    """The schema of an object whose `properties` have these types."""
    schema: Json = {"type": "object", "properties": {name: json_schema(kind) for name, kind in properties.items()}}
    return {**schema, "required": list(required)} if required else schema
