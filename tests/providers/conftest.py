"""Sessions with the three provider plugins, two small tools and nothing else."""

import asyncio
import json
from dataclasses import dataclass, field

import pytest
from attrs import evolve

import luxe_anthropic
import luxe_gemini
import luxe_modes
import luxe_openai
import luxe_quirks
from luxe_catalog.traits import with_traits
from luxe_core import App, AssistantMessage, Image, Output, Session, hookimpl, tool
from luxe_testkit import Raw

APIS = {
    "chat": "openai-completions",
    "responses": "openai-responses",
    "messages": "anthropic-messages",
    "gemini": "google-gemini",
}
PICTURE = Image("image/png", "cGljdHVyZQ==")


@tool(effects=lambda: ())
async def read(path: str = "here", lines: tuple[int, ...] = ()) -> Output:
    """Read a file."""
    return Output(f"contents of {path}", (PICTURE,) if path.endswith(".png") else ())


@tool(effects=lambda: ())
async def hang() -> str:
    """Never finish."""
    return await asyncio.Future()


class Tools:
    @hookimpl
    def luxe_tools(self):
        return [read, hang]


class TableOfModels:
    """The catalog's table, without its look-ups, output limits and default thinking levels."""

    @hookimpl
    def luxe_rewrite_model(self, model):
        return evolve(with_traits(model), max_tokens=model.max_tokens, default_thinking=model.default_thinking)


@dataclass
class Talk:
    session: Session
    events: list = field(default_factory=list)

    async def __call__(self, prompt="Go.", images=()):
        return await self.session.send(prompt, images)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def reply(self):
        """The first reply."""
        return self.of(AssistantMessage)[0]

    @property
    def calls(self):
        return [(call.name, call.arguments) for call in self.reply.calls]


@pytest.fixture(params=APIS)
def protocol(request):
    return request.param


@pytest.fixture
def picture():
    return PICTURE


@pytest.fixture
async def start_app(workspace, model):
    """Each protocol is a provider of the same name, served by the scripted model."""
    services = {
        name: {"api": api, "base_url": f"{model.url}/v1", "api_key": "sk-test-key"} for name, api in APIS.items()
    }
    workspace.models(providers=services)
    apps = []

    async def start(*more_plugins):
        plugins = [luxe_openai, luxe_anthropic, luxe_gemini, luxe_modes, luxe_quirks, Tools(), TableOfModels()]
        plugins += more_plugins
        apps.append(app := await App(workspace.path, plugins=plugins, discover=False).__aenter__())
        return app

    yield start
    for app in apps:
        await app.__aexit__()


@pytest.fixture
def open_talk(start_app):
    async def open_talk(model, plugins=(), **options):
        app = await start_app(*plugins)
        talk = Talk(await app.open_session(model=model if "/" in model else f"{model}/m", **options))
        app.warnings.clear()
        talk.session.subscribe(talk.events.append)
        return talk

    return open_talk


@pytest.fixture(autouse=True)
def skip_waits(monkeypatch):
    """Tests read each wait from its `Retrying` event instead of sitting through it."""
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(0))


@pytest.fixture
def sse():
    def sse(*events, **options):
        lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
        return Raw("".join(f"data: {line}\n\n" for line in lines), **options)

    return sse
