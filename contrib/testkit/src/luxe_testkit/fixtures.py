"""The fixtures, which pytest finds through this package's entry point."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import pytest

from luxe_core import App, Event, Session, ToolResult, TurnEnded

from .scripted import ScriptedModel, call
from .workspace import Command, Workspace

T = TypeVar("T")

# Variables of the person who runs the tests, which must not reach Luxe.
_FOREIGN_VARIABLES = (
    r"LUXE_(?!TEST_).*|XDG_.*|CLAUDE_CONFIG_DIR|CODEX_HOME|GIT_(?!SSL).*|PYTHONDONTWRITEBYTECODE"
    r"|.*_API_KEY|.*_BASE_URL|OLLAMA_.*|AZURE_.*|ANTHROPIC_.*|AWS_.*|GOOGLE_.*|CLOUD_ML_.*"
)
_GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
_TOOLCHAINS = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"}


@pytest.fixture
def workspace(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Workspace:
    """An empty git repository as the current folder, and an empty home folder."""
    root = tmp_path_factory.mktemp("luxe").resolve()
    workspace = Workspace(root / "project", root / "home")
    workspace.path.mkdir()
    workspace.home.mkdir()
    (workspace.home / ".gitconfig").write_text(_GIT_CONFIG)
    for name in list(os.environ):
        if re.fullmatch(_FOREIGN_VARIABLES, name):
            monkeypatch.delenv(name)
    for name, folder in _TOOLCHAINS.items():  # found through the real home folder
        monkeypatch.setenv(name, os.environ.get(name) or os.path.expanduser(f"~/{folder}"))
    monkeypatch.setenv("LUXE_NO_DISCOVERY", "1")  # keeps tests away from this machine's own model servers
    monkeypatch.setenv("LUXE_NO_LANGUAGE_SERVERS", "1")  # and from its language servers
    monkeypatch.setenv("HOME", str(workspace.home))
    monkeypatch.chdir(workspace.path)
    workspace.git("init", "--quiet")
    return workspace


@pytest.fixture
def model(workspace: Workspace) -> Iterator[ScriptedModel]:
    """A scripted model on loopback, set up as the default model `scripted/m`."""
    with ScriptedModel() as server:
        workspace.models(
            default_model="scripted/m",
            providers={"scripted": {"base_url": f"{server.url}/v1"}},
            models={"scripted/m": {"context_window": 200_000}},
        )
        yield server
    assert not server.rejected, f"a real service would have refused this: {server.rejected[0].why}"


@pytest.fixture
def luxe(workspace: Workspace) -> Iterator[Command]:
    """The real command. Whatever is still running after the test is killed."""
    command = Command(workspace)
    yield command
    for process in command.started:
        with process:
            process.kill()


@dataclass(frozen=True)
class Turn:
    """What a turn left behind. Its session is closed."""

    end: TurnEnded
    events: list[Event]
    session: Session

    def of(self, kind: type[T]) -> list[T]:
        """The events of one class, in order."""
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def results(self) -> list[ToolResult]:
        return self.of(ToolResult)

    @property
    def warnings(self) -> list[str]:
        return self.session.app.warnings


@pytest.fixture
def run_turn(workspace: Workspace, model: ScriptedModel) -> Callable[..., Turn]:
    """Submit prompts, one after another, to a session in this process."""

    async def run(prompts: Iterable[str], plugins: Iterable[object], flags: Mapping[str, Any], options: Any) -> Turn:
        events: list[Event] = []
        async with App(workspace.path, plugins=plugins, **flags) as app:
            session = await app.open_session(**options)
            session.subscribe(events.append)
            ends = [await session.submit(prompt) for prompt in prompts]
        return Turn(ends[-1], events, session)

    def run_sync(
        *prompts: str, plugins: Iterable[object] = (), flags: Mapping[str, Any] | None = None, **options: Any
    ) -> Turn:
        return asyncio.run(run(prompts or ["Go."], plugins, flags or {}, options))

    return run_sync


@pytest.fixture
def use_tool(model: ScriptedModel, run_turn: Callable[..., Turn]) -> Callable[..., ToolResult]:
    """The result of one call that the scripted model makes."""

    def use(name: str, /, **arguments: Any) -> ToolResult:
        model.script(call(name, **arguments), "Done.")
        return run_turn().results[0]

    return use
