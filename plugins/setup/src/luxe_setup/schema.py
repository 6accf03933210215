"""A JSON Schema for config.json, made from the installed plugins' settings classes."""

from collections.abc import Iterator
from types import NoneType
from typing import Any, get_args, get_type_hints

import attrs

from luxe_core import App, Json, Settings, json_schema, unstructure


def all_settings(app: App) -> Iterator[tuple[type[Settings], "attrs.Attribute[Any]"]]:
    for kind in sorted(app.config.classes, key=lambda kind: kind.block):
        for field in attrs.fields(kind):
            yield kind, field


def config_schema(app: App) -> Json:
    blocks: Json = {"$schema": {"type": "string"}}
    for kind, field in all_settings(app):
        hint = get_type_hints(kind)[field.name]
        schema = {"anyOf": [json_schema(hint), {"type": "null"}]} if NoneType in get_args(hint) else json_schema(hint)
        block = blocks.setdefault(kind.block, {"type": "object", "properties": {}, "additionalProperties": False})
        block["additionalProperties"] |= hasattr(kind, "other_keys")
        default = unstructure(getattr(kind(), field.name))
        block["properties"][field.name] = {**schema, "description": field.metadata["doc"], "default": default}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Luxe's config.json",
        "type": "object",
        "properties": blocks,
        "additionalProperties": False,
    }
