"""The protocol's methods. Each session has an application of its own, as each names its own folder and servers."""

import asyncio
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES

from luxe_core import App, ConfigError, LuxeError, SessionStore, ToolServers, explain

from . import auth
from .conversation import Conversation
from .incoming import Block, as_prompt, as_servers

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


async def serve(app: App) -> None:
    """Until the editor closes stdin."""
    reader, writer = await _take_stdio()
    agent = Agent(app)
    try:
        await acp.run_agent(cast(acp.Agent, agent), writer, reader)
    finally:
        await agent.close()


async def _take_stdio() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """The protocol gets the only copies. What a plugin prints goes to stderr, even what is still in a buffer."""
    with open(os.dup(sys.stdout.fileno()), "w") as wire:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            with redirect_stdout(wire):
                streams = await acp.stdio_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
        except ValueError:
            raise ConfigError("`luxe acp` is for an editor to start, with pipes as its input and output.") from None
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    return streams


@contextmanager
def _explained() -> Iterator[None]:
    """Editors show an error's message and little else."""
    try:
        yield
    except (LuxeError, OSError) as error:
        code = _INVALID_PARAMS if isinstance(error, ConfigError) else _INTERNAL_ERROR
        raise RequestError(code, explain(error)) from error


class Agent:
    """What the SDK calls: one method for each of the protocol's requests."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._conversations: dict[str, Conversation] = {}

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        stores = self._app.service(SessionStore) is not None
        transports = {way for servers in self._app.services(ToolServers) for way in servers.transports}
        abilities = schema.AgentCapabilities(
            load_session=stores,
            prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
            mcp_capabilities=schema.McpCapabilities(http="http" in transports, sse="sse" in transports),
            session_capabilities=schema.SessionCapabilities(
                list=schema.SessionListCapabilities() if stores else None,
                resume=schema.SessionResumeCapabilities() if stores else None,
                close=schema.SessionCloseCapabilities(),
                additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
            ),
        )
        identity = schema.Implementation(name="luxe", title="Luxe", version=version("luxe"))
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=abilities,
            agent_info=identity,
            auth_methods=auth.methods(client_capabilities),
        )

    async def authenticate(self, method_id: str, **_: Any) -> schema.AuthenticateResponse:
        """Keys are given outside the editor, so this only looks again."""
        if method_id not in (auth.OWN_KEY, auth.TERMINAL):
            raise RequestError(_INVALID_PARAMS, f'There is no auth method "{method_id}".')
        with _explained():
            self._app.models.reload()
            if lack := await auth.lack_at_start(self._app):
                raise auth.sign_in_required(lack)
        return schema.AuthenticateResponse()

    async def new_session(self, **request: Any) -> schema.NewSessionResponse:
        conversation = await self._open(**request)
        conversation.editor.start(after_reply=True)
        return schema.NewSessionResponse(session_id=conversation.editor.session_id, **conversation.state())

    async def load_session(self, **request: Any) -> schema.LoadSessionResponse:
        conversation = await self._open(**request, replay=True)
        await conversation.editor.flush()
        return schema.LoadSessionResponse(**conversation.state())

    async def resume_session(self, **request: Any) -> schema.ResumeSessionResponse:
        conversation = await self._open(**request)
        await conversation.editor.flush()
        return schema.ResumeSessionResponse(**conversation.state())

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _explained():
            app = App(_folder(cwd)) if cwd else self._app
            store = app.service(SessionStore)
            found = [
                schema.SessionInfo(
                    session_id=one.id,
                    cwd=cwd or str(app.workspace),
                    title=one.name or one.title,
                    updated_at=datetime.fromtimestamp(one.updated, UTC).isoformat(),
                )
                for one in (store.recent() if store else ())
            ]
        return schema.ListSessionsResponse(sessions=found)

    async def close_session(self, session_id: str, **_: Any) -> None:
        if conversation := self._conversations.pop(session_id, None):
            await conversation.close()

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        with _explained():
            return schema.PromptResponse(stop_reason=await self._find(session_id).submit(as_prompt(prompt)))

    async def cancel(self, session_id: str, **_: Any) -> None:
        self._find(session_id).cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        with _explained():
            self._find(session_id).choose("mode", mode_id)

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        conversation = self._find(session_id)
        with _explained():
            conversation.choose(config_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=conversation.state()["config_options"])

    async def close(self) -> None:
        await asyncio.gather(*(conversation.close() for conversation in self._conversations.values()))

    def _find(self, session_id: str) -> Conversation:
        if session_id not in self._conversations:
            raise RequestError.session_not_found(session_id)
        return self._conversations[session_id]

    async def _open(
        self,
        cwd: str,
        session_id: str | None = None,
        mcp_servers: Sequence[object] | None = None,
        additional_directories: Sequence[str] | None = None,
        replay: bool = False,
        **_: Any,
    ) -> Conversation:
        await self.close_session(session_id or "")
        flags = self._app.flags | {
            "tool_servers": as_servers(mcp_servers or ()),
            "add_dir": (*(self._app.options.add_dir or ()), *(additional_directories or ())),
        }
        with _explained():
            conversation = Conversation(self._client, _folder(cwd), flags)
            try:
                await conversation.open(session_id, replay)
            except BaseException:
                await conversation.close()
                raise
        self._conversations[conversation.editor.session_id] = conversation
        return conversation


def _folder(cwd: str) -> Path:
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise ConfigError(f"cwd must be the absolute path of a folder, and {cwd} is not.")
    return Path(cwd)
