"""What sessions are called. It is kept apart from the logs, so that listing them reads no log to its end."""

from typing import Literal

from luxe_core import App, ConfigError, Json, explain, read_json, write_json

_VERSION = 1
# A name is what the user calls a session. A title is its first prompt, kept here only if a rewind has replaced that.
Kind = Literal["names", "titles"]


class Labels:
    """The names and titles of a workspace's sessions. Each use reads their file, which another Luxe may change."""

    def __init__(self, app: App) -> None:
        self._app, self._path = app, app.state_dir / "session-names.json"

    def read(self, kind: Kind) -> dict[str, str]:
        """The labels of one kind, by session id."""
        try:
            return {session_id: str(label) for session_id, label in self._content()[kind].items()}
        except (ConfigError, OSError) as error:
            self._app.warn(f"Sessions' names cannot be read. {explain(error)}")
            return {}

    def set(self, kind: Kind, session_id: str, label: str) -> None:
        """Give a session a label. An empty one removes it."""
        try:
            content = self._content()
            labels = {**content[kind], session_id: label}
            write_json(self._path, {**content, kind: {key: one for key, one in labels.items() if one}})
        except (ConfigError, OSError) as error:
            self._app.warn(f"The session's name was not saved. {explain(error)}")

    def _content(self) -> Json:
        content = {"version": _VERSION, "names": {}, "titles": {}} | read_json(self._path)
        match content:
            case {"names": dict(), "titles": dict()} if content["version"] == _VERSION:
                return content
        raise ConfigError(f"{self._path} is damaged, or was written by a newer Luxe.")
