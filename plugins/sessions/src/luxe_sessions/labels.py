"""What sessions are called. It is kept apart from the logs, so that listing them reads no log to its end."""

from typing import Literal

from luxe_core import App, ConfigError, Json, explain, read_json, write_json

_VERSION = 1
Kind = Literal["names", "titles"]  # what the user calls it; and its first prompt, if that is not the log's first


class Labels:
    """One workspace's, in its state folder. Each use reads the file, since another Luxe may have changed it."""

    def __init__(self, app: App) -> None:
        self._app, self._path = app, app.state_dir / "session-names.json"

    def read(self, kind: Kind) -> dict[str, str]:
        """By session id."""
        try:
            return {session_id: str(label) for session_id, label in self._content()[kind].items()}
        except (ConfigError, OSError) as error:
            self._app.warn(f"Sessions' names cannot be read. {explain(error)}")
            return {}

    def set(self, kind: Kind, session_id: str, label: str) -> None:
        try:
            content = self._content()
            labels = {**content[kind], session_id: label}
            write_json(self._path, {**content, kind: {key: one for key, one in labels.items() if one}})
        except (ConfigError, OSError) as error:
            self._app.warn(f"The session's name was not saved. {explain(error)}")

    def _content(self) -> Json:
        content = {"version": _VERSION, "names": {}, "titles": {}} | read_json(self._path)
        match content:
            case {"version": 1, "names": dict(), "titles": dict()}:
                return content
        raise ConfigError(f"{self._path} is damaged, or was written by a newer Luxe.")
