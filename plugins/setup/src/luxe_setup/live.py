"""`luxe doctor --live`: a short real conversation, and a report of it that is fit to paste into a bug report."""

import base64
import platform
import random
import struct
import zlib
from collections.abc import AsyncIterator
from importlib.metadata import version
from pathlib import Path

import click

from luxe_core import (
    App,
    AssistantMessage,
    Event,
    Image,
    LuxeError,
    Reasoning,
    Session,
    ToolResult,
    TurnEnded,
    Usage,
    at_terminal,
    confirm,
    dollars,
    explain,
    one_line,
    tool,
)

from .live_sandbox import Check, try_sandbox

_REQUESTS = 3
_OUTPUT_TOKENS_EACH = 500
_FILLER_LINES = 400  # some 6,000 tokens, since no hosted service caches a short prompt
_COLOURS = {"red": b"\xff\0\0", "green": b"\0\xc0\0", "blue": b"\0\0\xff", "yellow": b"\xff\xff\0"}
_MARKS = {True: "ok  ", False: "FAIL", None: "n/a "}
_SETTINGS = {"network.retries": 2, "agent.max_tool_iterations": 2}
# The sum gives a model that thinks only when it must a reason to.
_TOOL_PROMPT = "Work out the sum of the primes under 30, and call `stamp` with it. Then reply with what it gave you."
_IMAGE_PROMPT = "What colour is this image? Answer in one word."


async def check_live(app: App) -> bool:
    """Print the cost, then each check. False if any check failed."""
    stamp_word = f"heron-{random.randrange(1000, 10_000)}"

    @tool(effects=lambda: ())
    def stamp(number: int) -> str:
        """Get the stamp for a number."""
        return stamp_word

    # As a child of an empty session, the conversation is never the one that `--continue` finds.
    async with await app.open_session(tools=()) as parent:
        model = await parent.selection.prepare()
        system = _system_prompt(0 if model.is_local or model.window < 16_000 else _FILLER_LINES)
        async with await app.open_session(
            parent=parent, tools=(), extra_tools=[stamp], system=system, settings=_SETTINGS
        ) as session:
            click.echo(_estimate(session))
            if at_terminal() and not confirm("Go ahead?", default=True):
                return True
            click.echo(f"\n{_heading(session)}")
            checks = [_show(app, check) async for check in _checks(session, stamp_word)]
            usage = session.usage()
    spent = "cost unknown" if usage["cost"] is None else dollars(usage["cost"])
    click.echo(f"Used {usage['total']:,} tokens in {usage['requests']} requests: {spent}.")
    return all(check.passed is not False for check in checks)


def _system_prompt(filler_lines: int) -> str:
    filler = (f"Line {number} is here only to make this prompt long enough to cache." for number in range(filler_lines))
    return "\n".join(["You are taking part in a test of the connection. Do just what you are asked.", *filler])


def _estimate(session: Session) -> str:
    model, prompt_tokens = session.model, session.history.fixed_tokens + 500
    total = _REQUESTS * (prompt_tokens + _OUTPUT_TOKENS_EACH)
    size = f"This sends about {_REQUESTS} requests and {total:,} tokens to {model.name}"
    if model.cost:
        cost = _REQUESTS * model.cost.of(Usage(output=_OUTPUT_TOKENS_EACH, cache_write=prompt_tokens))
        return f"{size}. That will cost about {dollars(cost)} if nothing is cached, and less otherwise."
    return f"{size}. " + ("It runs locally, so it costs nothing." if model.is_local else "Luxe does not know its cost.")


def _heading(session: Session) -> str:
    model = session.model
    machine = f"Luxe {version('luxe')}, Python {platform.python_version()}, {platform.platform(terse=True)}"
    limits = f"window {model.context_window or 'unknown'}, output limit {model.max_tokens or 'unknown'}"
    thinking = f"thinking {session.thinking or 'not asked for'}"
    return f"{machine}, {platform.machine()}\n{model.name} over {model.endpoint.api}: {limits}, {thinking}"


def _show(app: App, check: Check) -> Check:
    detail = app.mask(check.detail).replace(str(Path.home()), "~")
    click.echo(f"  {_MARKS[check.passed]} {check.name}: {one_line(detail, 600)}")
    return check


async def _checks(session: Session, stamp_word: str) -> AsyncIterator[Check]:
    events: list[Event] = []
    session.subscribe(events.append)
    end = await session.send(_TOOL_PROMPT)
    replies = [event for event in events if isinstance(event, AssistantMessage)]
    yield _tool_round(end, events, stamp_word)
    if replies:
        yield _thinking_replay(session, end, replies)
        yield await _image(session)
        yield _cache_hit(session)
    try:
        async for check in try_sandbox(session.app):
            yield check
    except (LuxeError, OSError) as error:
        yield Check("sandbox", False, explain(error))


def _tool_round(end: TurnEnded, events: list[Event], stamp_word: str) -> Check:
    name = "tool round"
    if end.reason == "error":
        return Check(name, False, end.detail)
    if not any(isinstance(event, ToolResult) and not event.is_error for event in events):
        return Check(name, False, f"the model made no usable call, and said: {end.text}")
    if stamp_word not in end.text:
        return Check(name, False, f"the tool ran, but the model did not repeat its result, and said: {end.text}")
    return Check(name, True, "the model called a tool and read its result")


def _thinking_replay(session: Session, end: TurnEnded, replies: list[AssistantMessage]) -> Check:
    name, first = "thinking replay", replies[0]
    has_thought = any(isinstance(part, Reasoning) for part in first.parts) or any(
        call.signature for call in first.calls
    )
    if not has_thought or not first.calls:
        return Check(name, None, "the model sent no thinking with a call, so none could be sent back")
    if len(replies) == 1:
        return Check(name, False, f"the request that sent it back failed: {end.detail}")
    if not any(message is first for message in session.history.messages):
        return Check(name, False, "the service refused its own thinking, and answered only without it")
    return Check(name, True, "the service took its thinking back")


async def _image(session: Session) -> Check:
    name, colour = "image", random.choice(list(_COLOURS))
    end = await session.send(_IMAGE_PROMPT, [_square_of(_COLOURS[colour])])
    if end.reason == "error":
        return Check(name, False, end.detail)
    if not any(message.images for message in session.history.messages if not isinstance(message, AssistantMessage)):
        return Check(name, None, "the model takes no images, so Luxe leaves them out")
    if colour not in end.text.lower():
        return Check(name, False, f"it was shown a {colour} square, and said: {end.text}")
    return Check(name, True, f"the model saw that a square was {colour}")


def _square_of(pixel: bytes, side: int = 64) -> Image:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress((b"\0" + pixel * side) * side))
    return Image("image/png", base64.b64encode(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")).decode())


def _cache_hit(session: Session) -> Check:
    name, usage = "cache hit", session.usage()
    if usage["cache_read"]:
        return Check(name, True, f"{usage['cache_read']:,} prompt tokens were read from the cache")
    if session.model.cache in ("marked", "timed"):
        return Check(name, False, "nothing was read from the cache, so long runs will cost several times as much")
    return Check(name, None, "the service reported none; an automatic cache does not promise one")
