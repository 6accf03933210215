"""Putting a server's entry in a file, and taking it out."""

import json
import os
import re
import shlex
from pathlib import Path

from luxe_core import App, ConfigError, Json, read_json, suggest, write_json

from . import files_of
from .config import Server, parse_server
from .sources import all_listed, project_key


class _Place:
    """A list of servers in a file that may hold other things too."""

    def __init__(self, app: App, path: Path, scope: str) -> None:
        self.path, self.scope = path, scope
        self._data = holder = read_json(path)
        for key in ("projects", project_key(app), "mcpServers") if scope == "local" else ("mcpServers",):
            holder = holder.setdefault(key, {})
            if not isinstance(holder, dict):
                raise ConfigError(f'{path}: "{key}" must be an object.')
        self.entries: Json = holder

    def save(self) -> None:
        write_json(self.path, self._data, private=self.scope != "project")


def add_server(app: App, name: str, entry: Json, scope: str) -> str:
    """Returns what to tell the user."""
    try:
        server = parse_server(name, entry)
    except ValueError as error:
        raise ConfigError(f"{error}.") from None
    local_file = _local_file_in(server) if scope == "user" and "cwd" not in entry else None
    if local_file:  # or, in another project, it would fail or run that project's file of the same name
        entry = entry | {"cwd": str(Path.cwd())}
    files = files_of(app)
    place = _Place(app, files.shared if scope == "project" else files.user, scope)
    where = app.current_workspace.short_name(place.path)
    if place.entries.get(name, entry) != entry:
        raise ConfigError(f"{where} has a server {name} already. Remove it first, with `luxe mcp remove`.")
    place.entries[name] = entry
    place.save()
    lines = [f"Added {name} to {where}{', for this project' if scope == 'local' else ''}. New sessions have it."]
    if scope == "project":
        app.trust.grant({f"mcpServers.{name}": entry})  # the user has just typed it
        if any(secret and secret in json.dumps(entry) for secret in server.secrets()):
            lines.append("That file is meant to be committed, and now holds a secret. Write ${VARIABLE} in its place.")
    if local_file:
        lines.append(f"It starts in this folder, where {local_file} is.")
    if server.url and not server.headers:
        lines.append(f"If it needs a sign-in, run `luxe mcp login {shlex.quote(name)}`.")
    elif not server.disabled:
        lines.append("`luxe mcp list --check` tries it, and puts any prompts that it has in the app's menu.")
    return "\n".join(lines)


def _local_file_in(server: Server) -> str | None:
    """A word of its command that names a file from the current folder."""
    words = [server.command, *server.args] if "/" in server.command else server.args
    relative = (word for word in map(str, words) if re.search(r"[./]", word) and not os.path.isabs(word))
    return next(filter(os.path.isfile, relative), None)


def remove_server(app: App, name: str, scope: str | None) -> str:
    """Returns what to tell the user."""
    files = files_of(app)
    places = [(files.user, "user"), (files.user, "local"), (files.shared, "project"), (files.project, "project")]
    listed = [one for one in all_listed(app) if one.name == name]
    listing_files = {one.file for one in listed}
    candidates = [_Place(app, path, kind) for path, kind in places if scope in (None, kind) and path in listing_files]
    holders = [place for place in candidates if name in place.entries]
    if len(scopes := {place.scope for place in holders}) > 1:
        raise ConfigError(f"{name} is in several scopes. Add --scope {' or '.join(sorted(scopes))}.")
    if not holders:
        if foreign := [one.file for one in listed if one.file and one.file not in dict(places)]:
            where = app.current_workspace.short_name(foreign[0])
            raise ConfigError(
                f"{name} is in {where}, which Luxe does not change. To turn it off, run "
                f"`luxe mcp add-json {shlex.quote(name)} '{{\"disabled\": true}}' --scope local`."
            )
        hint = f" in the {scope} scope." if listed else f".{suggest(name, [one.name for one in all_listed(app)])}"
        raise ConfigError(f'There is no MCP server "{name}"{hint}')
    for place in holders:
        del place.entries[name]
        place.save()
    changed = [app.current_workspace.short_name(place.path) for place in holders]
    return f"Removed {name} from {' and '.join(changed)}."
