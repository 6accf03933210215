"""Starting and stopping the embedded server."""

import asyncio
import json
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from attrs import evolve, frozen

from luxe_core import (
    App,
    ConfigError,
    Endpoint,
    LuxeError,
    Model,
    Notice,
    Option,
    Process,
    Question,
    Session,
    in_thread,
    one_line,
    unstructure,
)

from . import prerequisites, runtime
from .launch import Launch, plan_launch
from .offers import offer_for

_YES = Option("Yes")
_NOT_NOW = Option("Not now")
_LOG_LIMIT = 20_000
_EXIT_SECS = 10


@frozen
class Server:
    """A running llama.cpp with one model loaded."""

    launch: Launch
    process: Process
    origin: str
    key: str
    window: int


class Engine:
    """Keeps one model in memory at a time. The application's runner ends its process, however Luxe ends."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._server: Server | None = None
        self._launch_by_model: dict[str, Launch] = {}
        self._lock = asyncio.Lock()

    async def prepare(self, session: Session, model: Model) -> Server:
        """Fetch and load a model, with its settings as they are now."""
        async with self._lock:
            self._launch_by_model[model.name] = plan_launch(self._app, model)
            await self._fetch_with_consent(session, model)
            return await self._server_for(session, model)

    @asynccontextmanager
    async def reserve(self, session: Session, model: Model) -> AsyncIterator[Endpoint]:
        """Hold the server for one request, starting it again if it has died or made way for another model."""
        async with self._lock:
            server = await self._server_for(session, model)
            yield evolve(model.endpoint, base_url=f"{server.origin}/v1", api_key=server.key)

    async def _fetch_with_consent(self, session: Session, model: Model) -> None:
        offer = offer_for(model)
        question = prerequisites.consent_question(self._app, offer)
        if not question:
            return
        # The question has no default, so with nobody there the answer is empty.
        answer = await session.ask(Question(question, (_YES, _NOT_NOW), free_text=False, consent=True))
        if _YES.label not in answer:
            command = f"luxe local install {model.id}" if offer else "luxe local install"
            raise ConfigError(f"{model.name} needs a download first. Run `{command}`.")
        await prerequisites.fetch(self._app, offer, lambda text: session.emit(Notice(text)))

    async def _server_for(self, session: Session, model: Model) -> Server:
        launch = self._launch_by_model[model.name]
        if current := self._server:
            has_died = current.process.code is not None
            if has_died:
                self._app.warn(f"llama.cpp stopped, and is being started again: {self._why_it_died(current.process)}")
            elif current.launch == launch:
                return current
            self._server = None
            await current.process.kill()
        session.emit(Notice(f"Loading {Path(launch.path).name}…"))
        self._server = await self._start(launch, model)
        return self._server

    async def _start(self, launch: Launch, model: Model) -> Server:
        script = str(Path(__file__).with_name("serve.py"))
        process = self._app.runner.start([sys.executable, "-P", script], limit=_LOG_LIMIT, confined=False, talk=True)
        key = secrets.token_urlsafe(32)
        self._app.secrets.add(key)
        try:
            origin = await self._load(process, launch, key)
            props = await self._app.http.json(f"{origin}/props", {"authorization": f"Bearer {key}"})
            if not props["chat_template_caps"]["supports_tools"]:
                raise ConfigError(
                    f"{model.name} cannot call tools: its chat template drops them. "
                    f'Name one that has them in {self._app.models.path}, as "options": {{"chat_template": "FILE"}}.'
                )
            return Server(launch, process, origin, key, window=props["default_generation_settings"]["n_ctx"])
        except BaseException:
            await process.kill()
            raise

    async def _load(self, process: Process, launch: Launch, key: str) -> str:
        """Tell the new process what to load, and return the address that it then listens at."""
        assert process.stdin and process.stdout
        settings = {**unstructure(launch), "key": key, "runtime": str(runtime.folder(self._app))}
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
        answer = await in_thread(process.stdout.readline)
        if not answer.strip():
            await process.wait(_EXIT_SECS)
            raise LuxeError(f"llama.cpp cannot load {launch.path}: {self._why_it_died(process)}")
        return answer.decode().strip()

    def _why_it_died(self, process: Process) -> str:
        """Log all that the process printed, and return the cause in one line."""
        output = process.take_output()
        self._app.log(f"llama.cpp exited with {process.code}:\n{output}")
        errors = [line for line in output.splitlines() if "error" in line.lower() or " E " in line]
        # The first error is the cause. Those after it only pass it on.
        cause = errors[0] if errors else f"it exited with code {process.code}, perhaps for lack of memory"
        return f"{one_line(cause, 300)} (details in .luxe/logs/luxe.log)"
