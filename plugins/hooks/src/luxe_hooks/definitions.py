"""A `hooks` block, as it is written: events, each with groups of handlers under a matcher."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from attrs import field, frozen

from luxe_core import one_line

# Each event that Luxe has, with the seconds that its hooks get unless they say otherwise.
EVENTS = {
    "SessionStart": 600,
    "UserPromptSubmit": 30,
    "PreToolUse": 600,
    "PermissionRequest": 600,
    "PostToolUse": 600,
    "PostToolUseFailure": 600,
    "Notification": 30,
    "SubagentStart": 600,
    "SubagentStop": 600,
    "Stop": 600,
    "StopFailure": 30,
    "PreCompact": 600,
    "PostCompact": 600,
    "SessionEnd": 1.5,
}
GUARD_EVENT = "PreToolUse"
CALL_EVENTS = (GUARD_EVENT, "PermissionRequest", "PostToolUse", "PostToolUseFailure")
_LIST_OF_NAMES = r"[\w\s,|-]*"


@frozen
class Source:
    """The file that some hooks come from."""

    name: str
    folder: str | None  # the project's folder that it is for, relative to the workspace. None if it is the user's own.
    agent: str = ""  # the one agent whose sessions its hooks are for
    env: Mapping[str, str] = field(factory=dict, eq=False)


@frozen
class Hook:
    """One program to run at an event."""

    source: Source
    event: str
    matcher: str
    command: str
    args: tuple[str, ...] | None  # with these, `command` is a program and no shell reads it
    timeout: float
    condition: str  # a permission rule that a call must match too
    in_background: bool
    status: str  # a few words to show while it runs

    def __str__(self) -> str:
        return f"the {self.event} hook `{one_line(self.line, 80)}` in {self.source.name}"

    @property
    def line(self) -> str:
        return self.command if self.args is None else shlex.join([self.command, *self.args])

    def matches(self, names: Iterable[str]) -> bool:
        """Whether its matcher takes any of the names that the event's subject goes by."""
        if self.matcher.strip() in ("", "*"):
            return True
        if re.fullmatch(_LIST_OF_NAMES, self.matcher):
            wanted = {name.strip() for name in re.split("[,|]", self.matcher.lower())}
            return any(name.lower() in wanted for name in names)
        return any(re.search(self.matcher, name) for name in names)


class Unusable(NamedTuple):
    """Something in a block that Luxe cannot run."""

    event: str
    why: str
    is_mistake: bool = True  # and not just something that Luxe lacks


def read_block(source: Source, block: Any) -> Iterator[Hook | Unusable]:
    if not isinstance(block, dict):
        yield Unusable(GUARD_EVENT if GUARD_EVENT in str(block) else "", '"hooks" must be an object of events')
        return
    for event, groups in block.items():
        if event == "Stop" and source.agent:
            event = "SubagentStop"
        if event not in EVENTS:
            yield _unknown_event(str(event))
        elif not isinstance(groups, list):
            yield Unusable(event, f'hooks.{event} must be a list, as in [{{"matcher": "Bash", "hooks": [...]}}]')
        else:
            for group in groups:
                yield from _read_group(source, event, group)


def _unknown_event(event: str) -> Unusable:
    if meant := next((known for known in EVENTS if known.lower() == re.sub("[_-]", "", event.lower())), None):
        return Unusable(meant, f'the event "{event}" must be spelled {meant}')
    return Unusable(event, f"Luxe has no {one_line(event)} event", is_mistake=False)


def _read_group(source: Source, event: str, group: Any) -> Iterator[Hook | Unusable]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(handlers, list):
        yield Unusable(event, f'each entry of hooks.{event} needs a list called "hooks"')
        return
    matcher = group.get("matcher") or ""
    try:
        if matcher != "*":
            re.compile(matcher)
    except (re.error, TypeError):
        yield Unusable(event, f"the {event} matcher {one_line(str(matcher))} is not a regular expression")
        return
    yield from (_read_handler(source, event, matcher, handler) for handler in handlers)


def _read_handler(source: Source, event: str, matcher: str, handler: Any) -> Hook | Unusable:
    if not isinstance(handler, dict):
        return Unusable(event, f'a {event} hook must be an object, as in {{"type": "command", "command": "..."}}')
    kind = "powershell" if handler.get("shell") == "powershell" else handler.get("type", "command")
    if kind != "command":
        return Unusable(event, f"a {event} hook is of the type {kind}, and Luxe runs only commands", is_mistake=False)
    command, args = handler.get("command"), handler.get("args")
    timeout = handler.get("timeout") or EVENTS[event]
    if not isinstance(command, str) or not command.strip() or not isinstance(args, list | None):
        return Unusable(event, f'a {event} hook needs a "command", and any "args" must be a list')
    if not isinstance(timeout, int | float) or timeout < 0:
        return Unusable(event, f'the "timeout" of a {event} hook must be a number of seconds')
    return Hook(
        source,
        event,
        matcher,
        command,
        args=None if args is None else tuple(map(str, args)),
        timeout=timeout,
        condition=str(handler.get("if") or ""),
        in_background=bool(handler.get("async") or handler.get("asyncRewake")),
        status=str(handler.get("statusMessage") or f"Running a {event} hook"),
    )
