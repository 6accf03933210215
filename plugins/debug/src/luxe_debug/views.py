"""What the model is shown of a program."""

import linecache
from pathlib import Path

from luxe_core import Json, ToolError, one_line

from .debuggee import Debuggee

_MOST_FRAMES = 50
_MOST_VARIABLES = 50
_MOST_VALUE_CHARS = 200


async def status(debuggee: Debuggee) -> str:
    if debuggee.ended:
        code = debuggee.exit_code
        return "The program ended." if code is None else f"The program ended with exit code {code}."
    if not (stop := debuggee.stop):
        return "Still running. Use continue to wait, pause to look, or stop."
    why = ": ".join(filter(None, (stop.get("reason"), stop.get("text"), stop.get("description"))))
    top = await frame_at(debuggee, 0)
    place = f"Stopped ({one_line(debuggee.mask(why), 500)}) at {_place(debuggee, top)}"
    return "\n".join(filter(None, (place, _source_line(debuggee, top), await variables(debuggee, top))))


async def _frames(debuggee: Debuggee, count: int) -> list[Json]:
    reply = await debuggee.channel.request("stackTrace", threadId=await debuggee.thread(), levels=count)
    return list(reply.get("stackFrames") or ())[:count]


async def frame_at(debuggee: Debuggee, index: int) -> Json:
    frames = await _frames(debuggee, index + 1) if index >= 0 else []
    if not 0 <= index < len(frames):
        raise ToolError(f"There is no frame {index}. Use stack to list them.")
    return frames[index]


async def stack(debuggee: Debuggee) -> str:
    frames = await _frames(debuggee, _MOST_FRAMES + 1)
    lines = [f"{index}: {_place(debuggee, frame)}" for index, frame in enumerate(frames[:_MOST_FRAMES])]
    if len(frames) > _MOST_FRAMES:
        lines.append("[More frames follow.]")
    return "\n".join(lines)


async def variables(debuggee: Debuggee, frame: Json) -> str:
    """The frame's first scope, which holds its locals."""
    scopes = (await debuggee.channel.request("scopes", frameId=frame["id"])).get("scopes")
    return "\n".join(await _members(debuggee, scopes[0])) if scopes else ""


async def evaluate(debuggee: Debuggee, frame: Json, code: str) -> str:
    # To other adapters, "repl" means the debugger's own commands.
    context = "repl" if debuggee.target.python else "watch"
    value = await debuggee.channel.request("evaluate", expression=code, frameId=frame["id"], context=context)
    result = value.get("result") or ""
    # A literal list or mapping already shows what it holds.
    members = [] if debuggee.target.python and result.startswith(("[", "{", "(")) else await _members(debuggee, value)
    return "\n  ".join([result, *members])


async def _members(debuggee: Debuggee, holder: Json) -> list[str]:
    if not (reference := holder.get("variablesReference")):
        return []
    members = (await debuggee.channel.request("variables", variablesReference=reference))["variables"]
    lines = [f"{member['name']} = {_shortened(debuggee, member['value'])}" for member in members[:_MOST_VARIABLES]]
    if len(members) > _MOST_VARIABLES:
        lines.append(f"[{len(members) - _MOST_VARIABLES} more: use eval.]")
    return lines


def _shortened(debuggee: Debuggee, value: str) -> str:
    masked = debuggee.mask(value)
    return masked if len(masked) <= _MOST_VALUE_CHARS else f"{masked[:_MOST_VALUE_CHARS]}…"


def _path(frame: Json) -> str:
    return str((frame.get("source") or {}).get("path") or "")


def _place(debuggee: Debuggee, frame: Json) -> str:
    path = _path(frame).removeprefix(f"{debuggee.target.adapter.launch['cwd']}/")
    return f"{path}:{frame['line']} in {frame['name']}" if path else str(frame["name"])


def _source_line(debuggee: Debuggee, frame: Json) -> str:
    if not Path(path := _path(frame)).is_file():
        return ""
    linecache.checkcache(path)
    line = linecache.getline(path, frame["line"]).strip()
    return f"> {_shortened(debuggee, line)}" if line else ""
