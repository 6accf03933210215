"""config.json in layers: defaults, the user's file, then as much of the project's as it may set."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_type_hints

import attrs

from ..basics.data import structure, unstructure
from ..basics.errors import ConfigError
from ..basics.text import suggest
from ..spec.settings import ProjectRule, S, Settings, key_of
from ..system.files import read_json
from .models import MODELS_FILE_KEYS
from .trust import Trust


class Config:
    """The user's file and the project's, as they were when this was made."""

    def __init__(
        self,
        user_file: Path,
        project_file: Path,
        trust: Trust,
        warn: Callable[[str], None],
        rules: Mapping[str, ProjectRule],
    ) -> None:
        self.user_file, self.project_file = user_file, project_file
        self.sources: dict[str, Path] = {}  # which file decided each key that is not at its default
        self.classes: list[type[Settings]] = []  # every settings class, once `check` has run
        self._trust, self._warn = trust, warn
        self._rules = rules  # by key, in place of those that the fields have
        self._files = {path: read_json(path) for path in (user_file, project_file)}
        self._built: dict[type, Any] = {}

    def get(self, kind: type[S]) -> S:
        """One class's values."""
        if kind not in self._built:
            self._build(kind)
        values: S = self._built[kind]
        return values

    def current(self, kind: type[S]) -> S:
        """One class's values from the files as they are now."""
        return Config(self.user_file, self.project_file, self._trust, self._warn, self._rules).get(kind)

    def is_set(self, kind: type[Settings], name: str) -> bool:
        """Whether either file gives a field a value that is not empty, trusted or not."""
        return self.mentions(key_of(kind, name))

    def mentions(self, key: str) -> bool:
        """The same for a `block` or a `block.key` that no loaded plugin need know."""
        block_name, _, name = key.partition(".")
        blocks = [data[block_name] for data in self._files.values() if data.get(block_name)]
        if not name:
            return bool(blocks)
        return any(isinstance(block, dict) and block.get(name) for block in blocks)

    def blocks(self, name: str) -> dict[Path, dict[str, Any]]:
        """A block as each file has it, for a plugin that must tell the two apart. It asks `Trust` for the project's."""
        return {path: block for path in self._files if (block := self._block(path, name))}

    # Building a class's values

    def _build(self, kind: type[Settings]) -> None:
        from_user = self._read(self.user_file, kind)
        from_project = self._read(self.project_file, kind)
        self.sources |= {key_of(kind, name): self.user_file for name in from_user}
        # Kept at once, since a rule may ask plugins that read these same settings.
        self._built[kind] = users = kind(**from_user)
        if from_project:
            allowed = {
                name: self._combine(kind, name, getattr(users, name), from_project[name]) for name in from_project
            }
            self._built[kind] = kind(**from_user | allowed)

    def _block(self, path: Path, name: str) -> dict[str, Any]:
        block = self._files[path].get(name)
        if not isinstance(block, dict | None):
            raise ConfigError(f'{path}: "{name}" must be an object, as in "{name}": {{...}}.')
        return block or {}

    def _fields_in(self, path: Path, kind: type[Settings]) -> dict[str, Any]:
        """A class's block, with the keys that are no field's name gathered in the field that its `other_keys` names."""
        block = self._block(path, kind.block)
        gatherer, fields = getattr(kind, "other_keys", ""), attrs.fields_dict(kind)
        others = {key: value for key, value in block.items() if key not in fields} if gatherer else {}
        if others and isinstance(block.get(gatherer, {}), dict):
            return block | {gatherer: block.get(gatherer, {}) | others}
        return block

    def _read(self, path: Path, kind: type[Settings]) -> dict[str, Any]:
        """The fields of a class that one file gives."""
        block = self._fields_in(path, kind)
        try:
            return {name: _parse(kind, name, block[name]) for name in attrs.fields_dict(kind) if name in block}
        except ValueError as error:
            raise ConfigError(f"{path}: {error}.") from None

    def _combine(self, kind: type[Settings], name: str, users: Any, projects: Any) -> Any:
        """A field's value, given the user's and the project's. Trust is asked for only if it would matter."""
        key = key_of(kind, name)
        rule: ProjectRule = self._rules.get(key) or attrs.fields_dict(kind)[name].metadata["rule"]
        as_written = self._fields_in(self.project_file, kind)[name]
        if rule.never(projects):
            self._warn(f"{self.project_file}: a project cannot set {key} to {as_written!r}; ignored.")
            return users
        if_trusted, if_not = rule.trusted(users, projects), rule.untrusted(users, projects)
        value = if_trusted if if_trusted == if_not or self._trust.allows(key, as_written) else if_not
        if value != users:
            self.sources[key] = self.project_file
        return value

    # Checking

    def check(self, classes: list[type[Settings]]) -> None:
        """Build every class, so that a bad value stops the start, and warn of keys that none has."""
        self.classes = classes
        for kind in classes:
            self.get(kind)
        for path in self._files:
            for problem in self._unknown_keys(path):
                self._warn(f"{path}: {problem}")

    def _fields(self) -> dict[str, tuple[type[Settings], str]]:
        """Each known key, with its class and its field's name."""
        return {key_of(kind, name): (kind, name) for kind in self.classes for name in attrs.fields_dict(kind)}

    def _unknown_keys(self, path: Path) -> Iterator[str]:
        blocks, keys = {kind.block for kind in self.classes}, self._fields()
        open_blocks = {kind.block for kind in self.classes if hasattr(kind, "other_keys")}
        for block in self._files[path]:
            if block in MODELS_FILE_KEYS:
                yield f'"{block}" is ignored here. Only your own models.json sets it; a project never can.'
            elif block in blocks:
                for key in (f"{block}.{name}" for name in self._block(path, block)):
                    if key not in keys and block not in open_blocks:
                        yield f'unknown key "{key}".{suggest(key, keys)}'
            elif block != "$schema":
                yield f'unknown key "{block}".{suggest(block, [*blocks, *keys])}'

    def parse_overrides(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Check a program's own values for keys such as `"agent.on_ask"`, as if they stood in a file."""
        fields = self._fields() if overrides else {}
        parsed = {}
        for key, value in overrides.items():
            if key not in fields:
                raise ConfigError(f'There is no setting "{key}".{suggest(key, fields)}')
            kind, _ = fields[key]
            if getattr(kind, "workspace_wide", False):
                raise ConfigError(f'"{key}" holds for a whole workspace, not for one session. Set it in config.json.')
            try:
                parsed[key] = _parse(*fields[key], unstructure(value))
            except ValueError as error:
                raise ConfigError(f"{error}.") from None
        return parsed


def _parse(kind: type[Settings], name: str, data: Any) -> Any:
    """A field's value from JSON. Raises a ValueError that names its key."""
    key, field = key_of(kind, name), attrs.fields_dict(kind)[name]
    value = structure(data, get_type_hints(kind)[name], key)
    if field.validator:
        try:
            field.validator(None, field, value)
        except ValueError as error:
            raise ValueError(f"{key}: {str(error.args[0]).rstrip('.')}") from None
    return value
