"""The floor under every command, the user's permission rules, and the files kept from the agent."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from attrs import evolve

from luxe_core import (
    Action,
    App,
    AskingRules,
    Call,
    CallMatching,
    ConfigError,
    Effect,
    PermissionRule,
    PermissionRules,
    Read,
    Run,
    Screening,
    Session,
    SlashCommand,
    StandingApprovals,
    ToolResult,
    Verdict,
    hookimpl,
    only_reads,
)
from luxe_guard.settings import PermissionSettings

if TYPE_CHECKING:
    import click

    from luxe_guard.denied.screen import Screen
    from luxe_guard.policy import Policy
    from luxe_guard.secret_sources import SecretSources
    from luxe_guard.secrets import SecretFiles
    from luxe_guard.watch import Watch

_OWN_FOLDERS = "a workspace that holds Luxe's own folders"


def added_rules(app: App) -> list[PermissionRule]:
    """The rules that other plugins have found."""
    return [rule for found in app.services(PermissionRules) for rule in found.rules()]


def _policy(app: App) -> Policy:
    from luxe_guard.policy import Policy

    return Policy(app, app.settings(PermissionSettings), added_rules(app))


def _has_rules(app: App) -> bool:
    """Whether there are any that could bear on reading."""
    own = app.settings(PermissionSettings)
    return bool(own.read or own.tools or any(rule.decision != "allow" for rule in added_rules(app)))


def _secret_files(app: App) -> SecretFiles:
    from luxe_guard.secrets import SecretFiles

    return SecretFiles(app, is_released=lambda path: False)


def _is_plain_reading(app: App, action: Action) -> bool:
    """Whether it only reads, and neither a rule nor a secret could be in the way."""
    paths = [str(effect.path) for effect in action.effects if isinstance(effect, Read)]
    if len(paths) < len(action.effects) or app.shared(_has_rules):
        return False
    return not any(map(app.shared(_secret_files).covers, paths))


def _watch(app: App) -> Watch:
    from luxe_guard.watch import watch_of

    watch = watch_of(app)
    app.shared(_started_watches).add(watch)
    return watch


def _started_watches(app: App) -> set[Watch]:
    """The workspace's watch, once a call or a program has needed it. Until then it is not even imported."""
    return set()


def _secret_sources(app: App) -> SecretSources:
    from luxe_guard.secret_sources import SecretSources

    has_rules = bool(app.settings(PermissionSettings).read)  # without any, the policy need not load yet
    return SecretSources(app, lambda path: has_rules and app.shared(_policy).secrets.is_released(path))


def _screen(app: App) -> Screen | None:
    """None unless a rule denies reading something."""
    patterns = [pattern for pattern, decision in app.settings(PermissionSettings).read.items() if decision == "deny"]
    patterns += [pattern for (table, pattern), decision, _ in added_rules(app) if (table, decision) == ("read", "deny")]
    if not patterns:
        return None
    from luxe_guard.denied.files import DeniedFiles
    from luxe_guard.denied.screen import Screen

    return Screen(app, DeniedFiles(app, patterns, app.shared(_policy).denies_reading, app.shared(_secret_sources)))


def _workspace_is_agreed(app: App) -> bool:
    holds_own_folders = any(own.is_relative_to(app.workspace) for own in (app.config_dir, app.state_root))
    return not holds_own_folders or app.trust.allows(_OWN_FOLDERS, str(app.workspace))


@hookimpl
def luxe_settings() -> Iterator[type[PermissionSettings]]:
    yield PermissionSettings


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is AskingRules or kind is CallMatching:
        from luxe_guard.rulebook import Rulebook

        yield Rulebook(app)
    elif kind is StandingApprovals:
        from luxe_guard.approving.standing import Standing

        yield Standing(app)
    elif kind is Screening and (screen := app.shared(_screen)):
        yield screen


async def _permissions(session: Session, argument: str) -> str:
    from luxe_guard.approving.slash import permissions

    return permissions(session, argument)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    summary = "List what is allowed, asked about and denied, or revoke N or all"
    yield SlashCommand("permissions", summary, _permissions, instant=True)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from luxe_guard.cli import policy

    yield policy


@hookimpl
def luxe_start(app: App) -> None:
    app.shared(_workspace_is_agreed)  # asked now, so that the offer of trust includes it


@hookimpl
def luxe_before_request(session: Session) -> None:
    if not session.app.shared(_workspace_is_agreed):
        raise ConfigError(
            f"The workspace {session.app.workspace} holds Luxe's own settings and state, so commands could "
            "change them. Start in a project's folder, or confirm with `luxe trust` or --trust-project."
        )


@hookimpl
def luxe_judge(app: App, action: Action) -> Verdict | None:
    # A start reads AGENTS.md, and should not wait for the policy to load.
    return None if _is_plain_reading(app, action) else app.shared(_policy).judge(action)


@hookimpl
async def luxe_rewrite_result(call: Call, result: ToolResult) -> ToolResult | None:
    text = result.text
    for effect in call.effects:
        if isinstance(effect, Run) and not result.refused and call.app.shared(_has_rules):
            text = call.app.shared(_policy).redact_search(effect, text, call.session.mode.guarded)
    if screen := call.app.shared(_screen):
        text = await screen.screened_result(text, call.effects)
    return None if text == result.text else evolve(result, text=text)


@hookimpl
def luxe_environment(app: App, env: Mapping[str, str]) -> Mapping[str, str]:
    from luxe_guard.pushes import PushCheck

    _watch(app).program_starts()
    return app.shared(PushCheck).variables(env)


@hookimpl
async def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    if call.session.confined and not only_reads(effects):
        await _watch(call.app).before_call(call.session)


@hookimpl
async def luxe_after_tool(call: Call, effects: tuple[Effect, ...]) -> str | None:
    if call.session.confined and not only_reads(effects):
        return await _watch(call.app).after_call(call.session)
    return None


@hookimpl
async def luxe_after_turn(session: Session) -> None:
    for watch in session.app.shared(_started_watches):
        await watch.after_turn(session)


@hookimpl
def luxe_find_secrets(app: App, output: str) -> None:
    sources = app.shared(_secret_sources)
    if output:
        sources.before_output(output)
        if screen := app.shared(_screen):
            screen.denied.learn_from_diffs(output)  # here it is still whole
    else:
        sources.before_prompt()


@hookimpl(specname="luxe_before_tool")
async def luxe_find_secrets_for_call(call: Call, effects: tuple[Effect, ...]) -> None:
    call.app.shared(_secret_sources).before_call(effects)
    if screen := call.app.shared(_screen):
        await screen.before_call(call, effects)


@hookimpl
async def luxe_session_closed(session: Session) -> None:
    for watch in session.app.shared(_started_watches):
        await watch.before_closing()
