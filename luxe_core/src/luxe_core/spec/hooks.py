"""Every hook. An implementation names only the arguments that it needs.

Hooks that return objects are plain functions, may be generators, and their answers add up. Those marked
"awaited" may be async, and run one after another. A `luxe_rewrite_*` hook gets its last argument as the plugins
before it left it, and returns a replacement, or None to leave it.

A hook that raises is named in a warning and skipped, unless its docstring says otherwise. A `LuxeError` is a
refusal, and is passed on as it is.

Call a hook by its function here, as in `app.plugins.call(hooks.luxe_judge, app=app, action=action)`.
"""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    import click

    from ..agent.call import Call
    from ..agent.session import Session
    from ..basics.data import Json
    from ..basics.errors import ProviderError
    from ..checks import Gate, Reviewer
    from ..host.app import App
    from .contributions import Finding, Frontend, OwnFile, SlashCommand, Style
    from .effects import Action, Effect, Mode, Verdict
    from .events import Event, TurnEnded
    from .messages import AssistantMessage, Image, ToolResult, Usage
    from .models import Brief, Endpoint, HttpFailure, Model, Provider, Request
    from .screen import DockPanel, KeyBinding, StatusItem
    from .settings import Settings
    from .tools import Tool

# When `luxe_context` is asked for a note.
Moment = Literal["start", "turn", "resume", "compaction"]

# Marks a function as a plugin's implementation of the hook with its name.
hookimpl = pluggy.HookimplMarker("luxe")
# Marks a function as the declaration of a hook. See `luxe_hookspecs`.
hookspec = pluggy.HookspecMarker("luxe")


# Contributing objects


@hookspec
def luxe_providers(app: App) -> Iterable[Provider]:
    """Protocols for speaking to models. Called once, at start."""


@hookspec
def luxe_endpoints(app: App) -> Iterable[tuple[str, Endpoint]]:
    """Services known by name that speak another plugin's protocol. Called once, at start."""


@hookspec
def luxe_rewrite_model(model: Model) -> Model | None:
    """Fill in what you know of a model, with `model.with_defaults`. Called once for each name. Contact nothing."""


@hookspec
def luxe_tools(app: App) -> Iterable[Tool]:
    """Tools for the model. Called when a workspace's first session opens. Leave out one that cannot work there.

    A tool with the name of a standard one takes its place; for an essential one it must say `replaces=True`.
    """


@hookspec
def luxe_modes(app: App) -> Iterable[Mode]:
    """Modes, chosen by name. Called once for each workspace."""


@hookspec
def luxe_styles(app: App) -> Iterable[Style]:
    """Writing styles, chosen by `agent.communication`. Called once for each workspace, on first use."""


@hookspec
def luxe_gates(app: App) -> Iterable[Gate]:
    """Checks on a phase, chosen by `gate.use`. Called once for each workspace, on first use."""


@hookspec
def luxe_reviewers(app: App) -> Iterable[Reviewer]:
    """Reviewers, chosen by `reviewer.use`. Called once for each workspace, on first use."""


@hookspec
def luxe_slash_commands(app: App) -> Iterable[SlashCommand]:
    """Commands that the user types as `/name`. Called once for each workspace, on first use."""


@hookspec
def luxe_services(app: App, kind: Callable[..., object]) -> Iterable[object]:
    """Your implementations of the protocol `kind`, if any. Called once for each workspace and each kind looked up."""


@hookspec
def luxe_hookspecs() -> Iterable[Callable[..., Any]]:
    """Hooks of your own, as functions marked `@hookspec`, for other plugins to implement. Called as you load."""


@hookspec
def luxe_own_files() -> Iterable[OwnFile]:
    """The paths that you keep in a workspace, so that other plugins do not take them for the project's."""


# The app's screen


@hookspec
def luxe_dock_panels(app: App) -> Iterable[DockPanel]:
    """Sections for the app's dock. Called once, when the app opens."""


@hookspec
def luxe_status_items(app: App) -> Iterable[StatusItem]:
    """Words for the app's status line. Called once, when the app opens."""


@hookspec
def luxe_keys(app: App) -> Iterable[KeyBinding]:
    """Keys for the app. Called once, when the app opens."""


# Settings and the command line


@hookspec
def luxe_settings() -> Iterable[type[Settings]]:
    """The classes for your keys in config.json. Called once, at start."""


@hookspec
def luxe_commands() -> Iterable[click.Command]:
    """Subcommands of `luxe`. Called only when the command line may name one."""


@hookspec
def luxe_options() -> Iterable[click.Option]:
    """Flags for `luxe` itself and for every subcommand that runs an agent. Their values are in `app.flags`."""


@hookspec
def luxe_frontends(app: App) -> Iterable[Frontend]:
    """What may run when `luxe` has no subcommand."""


@hookspec
def luxe_start(app: App) -> None:
    """A workspace's configuration has been read. Act on flags, or raise `ConfigError` to refuse the start."""


@hookspec
def luxe_before_trust(app: App) -> None:
    """`luxe trust` is about to list what the project asks for. Ask `app.trust` now for what you ask on first need."""


@hookspec
def luxe_doctor(app: App) -> Iterable[Finding]:
    """Lines for `luxe doctor`: what you found, and what you could not use. Called by that command alone."""


# A session


@hookspec
def luxe_session_opened(session: Session) -> None:
    """Awaited when a session is ready for its first prompt, new or resumed. A `LuxeError` refuses it."""


@hookspec
def luxe_session_closed(session: Session) -> None:
    """Awaited when a session closes, before its `exits` are unwound. Every plugin is called, whichever fails."""


@hookspec
def luxe_instructions(session: Session) -> str | None:
    """Text for a new session's system prompt. Answers are joined."""


@hookspec
def luxe_rewrite_brief(session: Session, brief: Brief) -> Brief | None:
    """Fit the system prompt and the tools to `session.model`. Awaited before its first request, and after a switch."""


@hookspec
def luxe_event(session: Session, event: Event) -> None:
    """Observe each event of each session, child sessions included. Keep it quick."""


# A turn


@hookspec
def luxe_rewrite_prompt(session: Session, prompt: str) -> str | None:
    """Change a turn's prompt before it is stored or sent. Awaited. Raising ends the turn with nothing sent."""


@hookspec
def luxe_rewrite_image(image: Image) -> Image | None:
    """Change an image in a prompt or a tool's result before it is stored or sent, as by scaling it. Awaited."""


@hookspec
def luxe_context(session: Session, moment: Moment) -> str | None:
    """A note for the model. Awaited at the first turn, each later one, the first after a resume, and compaction."""


@hookspec
def luxe_before_request(session: Session) -> None:
    """Awaited before each model request of a turn. It may compact, add a note, or `session.stop`."""


@hookspec
def luxe_overflow(session: Session) -> bool | None:
    """Awaited when the context is too long. True means that room was made, and the request is tried once more."""


@hookspec
def luxe_before_compaction(session: Session, focus: str | None) -> None:
    """Awaited before history is summarised. `focus` is None unless the user asked. A `LuxeError` keeps it as it is."""


@hookspec
def luxe_after_turn(session: Session, end: TurnEnded) -> None:
    """Awaited when a turn is over, however it ended. It may `follow_up`. Every plugin is called, whichever fails."""


# A request


@hookspec
def luxe_rewrite_request(request: Request) -> Request | None:
    """Change one request just before it goes to its provider. Awaited. The session's history stays as it is."""


@hookspec
def luxe_read_error(failure: HttpFailure, error: ProviderError) -> ProviderError | None:
    """Say better what a service's failure means. `error` is what HTTP and the plugins before you made of it."""


@hookspec
def luxe_request_refused(request: Request, error: ProviderError) -> Request | None:
    """Awaited when a request is refused, and waiting would not help. Return a lesser one to try in its place.

    The first answer is used. If it succeeds, its messages become the session's history.
    """


@hookspec
def luxe_after_reply(request: Request, usage: Usage, sent: int) -> None:
    """Awaited before a reply is used; `sent` is the prompt's expected tokens. A `ProviderError` voids the reply."""


@hookspec
def luxe_rewrite_reply(request: Request, reply: AssistantMessage) -> AssistantMessage | None:
    """Repair a reply before it is stored, so that the model too sees the repaired one. Awaited.

    A `ProviderError` voids the reply, and its `advice` tells the model why.
    """


# A tool call


@hookspec
def luxe_rewrite_call(session: Session, tool: Tool, arguments: Json) -> Json | None:
    """Change a call's arguments, which are then checked and judged. Awaited. Raising refuses the call."""


@hookspec
def luxe_judge(app: App, action: Action) -> Verdict | None:
    """Judge a call before it runs. The strictest verdict wins, and a judge that raises refuses the call."""


@hookspec
def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    """Awaited once a call is allowed, just before it runs. Raising stops the call."""


@hookspec
def luxe_find_secrets(app: App, output: str) -> None:
    """Add to `app.secrets`, quickly. Called before a program's `output` is masked, and with "" before a prompt is."""


@hookspec
def luxe_environment(app: App, env: Mapping[str, str]) -> Mapping[str, str] | None:
    """Variables to set for a confined command, which would otherwise get `env`. Called before each one starts."""


@hookspec
def luxe_rewrite_file(call: Call, path: Path, content: bytes) -> bytes | None:
    """Change a file as a tool writes it, as a formatter does. Awaited. The result is part of the edit."""


@hookspec
def luxe_after_tool(call: Call, effects: tuple[Effect, ...], result: ToolResult) -> str | None:
    """Awaited after a call ran, even if it failed. Text that you return, or refuse with, is added to its result."""


@hookspec
def luxe_tool_finished(call: Call, effects: tuple[Effect, ...], result: ToolResult) -> str | None:
    """Like `luxe_after_tool`, but after all of those: what the call changed is final, so record it here."""


@hookspec
def luxe_rewrite_result(call: Call, result: ToolResult) -> ToolResult | None:
    """Redact a result before it is cut, stored or sent. Awaited. Raising withholds the result."""


# If one of these crashed and was skipped, something that its plugin forbids could get through.
CRASH_IS_A_REFUSAL = frozenset(
    hook.__name__
    for hook in (luxe_rewrite_prompt, luxe_rewrite_call, luxe_judge, luxe_before_tool, luxe_rewrite_result)
)
