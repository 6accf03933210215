"""The `CheckFinder` service: what `luxe init` does about the gate, for a frontend that asks in its own way."""

from luxe_core import App

from .initializing import adopt_commands, find_tests, project_gate, try_once
from .linters import Candidate, find_linters


class ProjectChecks:
    """The project's own test, lint and type commands."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._found: list[Candidate] = []

    def find(self) -> list[list[str]]:
        app = self._app
        if "commands" not in app.gates or project_gate(app).get("commands"):
            return []
        self._found = find_tests(app) + find_linters(app)
        return [candidate.argv for candidate in self._found]

    async def objection(self, command: list[str]) -> str | None:
        trial = await try_once(self._app, next(one for one in self._found if one.argv == command))
        return None if trial.is_recommended else trial.verdict

    def adopt(self, commands: list[list[str]]) -> None:
        adopt_commands(self._app, list(commands))
