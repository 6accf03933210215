"""What the user has allowed for good. It is in the state folder, where no agent can write."""

from collections.abc import Iterable

from luxe_core import App, CallPattern, ConfigError, ConsentFile, refuse_newer_format

_VERSION = 1


class StoredApprovals:
    """One repository's, shared by its worktrees. Each use reads the file, since another Luxe may have changed it."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._path = app.current_workspace.repository_state_dir / "approvals.json"
        self._file = ConsentFile(self._path, app.current_workspace)

    def allowed(self) -> list[CallPattern]:
        try:
            return self._read()
        except (ConfigError, OSError) as error:
            self._app.warn(f"What you allowed for good does not hold, so Luxe asks again. {error}")
            return []

    def add(self, patterns: Iterable[CallPattern]) -> None:
        self._app.require_person("allow a command for good")
        self._write([*self._read(), *patterns])

    def remove(self, pattern: CallPattern) -> None:
        self._write(one for one in self._read() if one != pattern)

    def _read(self) -> list[CallPattern]:
        match self._file.read():
            case {"version": 1, "allow": list(entries)}:
                return [self._pattern(entry) for entry in entries]
            case content if content:
                if isinstance(version := content.get("version"), int):
                    refuse_newer_format(self._path, version, _VERSION)
                raise ConfigError(f'{self._path} needs a "version" and a list "allow". Mend it or delete it.')
        return []

    def _pattern(self, entry: object) -> CallPattern:
        match entry:
            case {"table": "bash" | "tools" as table, "pattern": str(pattern)}:
                return CallPattern(table, pattern)
        raise ConfigError(f"{self._path} has an entry that is not a table with a pattern. Mend it or delete it.")

    def _write(self, patterns: Iterable[CallPattern]) -> None:
        self._file.write({"version": _VERSION, "allow": [one._asdict() for one in dict.fromkeys(patterns)]})
