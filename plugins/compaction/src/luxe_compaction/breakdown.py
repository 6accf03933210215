"""The text of `/context`: what fills the model's window."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from luxe_core import AssistantMessage, Session, ToolCall, ToolResult, UserMessage, estimate_tokens, one_line, plural

from .sizes import tokens_of

_BAR_CELLS = 24
_MOST_LARGEST = 5
_SYSTEM, _INSTRUCTIONS, _TOOLS = "System prompt", "Instructions", "Tools"
_YOURS, _REPLIES, _RESULTS = "Your messages", "Replies", "Tool results"
# Luxe's own part of the system prompt ends with the paragraph about this tag. Plugins' instructions follow it.
_NOTE_TAG = "<luxe-note>"


class Share(NamedTuple):
    """One thing in the window, with its estimated size."""

    kind: str
    what: str
    tokens: int


def context_report(session: Session, compacts_at: int) -> str:
    model, used = session.model, session.history.tokens
    shares = [*_brief(session), *_messages(session)]
    # The service counts only the whole, so the estimates of the parts are scaled to add up to it.
    scale = used / max(1, sum(share.tokens for share in shares))
    by_kind = Counter(dict.fromkeys((_SYSTEM, _INSTRUCTIONS, _TOOLS, _YOURS, _REPLIES, _RESULTS), 0))
    for share in shares:
        by_kind[share.kind] += share.tokens
    assumed = "" if model.context_window else " (assumed)"
    lines = [f"Context: about {used:,} of {model.window:,}{assumed} tokens, {used / model.window:.0%}", ""]
    for kind, estimate in by_kind.items():
        tokens = round(estimate * scale)
        bar = "━" * max(1, round(_BAR_CELLS * tokens / used)) if tokens else ""
        lines.append(f"{kind:<14}{tokens:>9,} {tokens / model.window:>6.1%}  {bar}".rstrip())
    free = max(0, model.window - used)
    lines += [f"{'Free':<14}{free:>9,} {free / model.window:>6.1%}", "", "Largest"]
    for share in sorted(shares, key=lambda share: share.tokens, reverse=True)[:_MOST_LARGEST]:
        lines.append(f"{round(share.tokens * scale):>9,}  {one_line(session.app.mask(share.what), 62)}")
    lines += ["", f"Older work is summarised at {compacts_at:,} tokens, or now with /compact."]
    return "\n".join(lines)


def _tokens(text: str) -> int:
    return tokens_of(text) if text else 0


def _brief(session: Session) -> Iterator[Share]:
    system = session.history.system
    instructions = system.partition(_NOTE_TAG)[2].partition("\n\n")[2]
    yield Share(_SYSTEM, "the system prompt", _tokens(system.removesuffix(instructions)))
    yield Share(_INSTRUCTIONS, "instructions: AGENTS.md, skills and plugins' guidance", _tokens(instructions))
    for tool in session.history.tools:
        size = _tokens(f"{tool.name}{tool.description}{json.dumps(tool.parameters)}")
        yield Share(_TOOLS, f"the description of the tool {tool.name}", size)


def _messages(session: Session) -> Iterator[Share]:
    calls: dict[str, ToolCall] = {}
    for message in session.history.messages:
        size = estimate_tokens(message)
        match message:
            case UserMessage(text, images):
                pictures = f" with {plural(len(images), 'image')}" if images else ""
                yield Share(_YOURS, f"message{pictures}: {one_line(text)}", size)
            case AssistantMessage():
                calls = {call.id: call for call in message.calls}
                gist = ", ".join(_title(session, call) for call in message.calls) or one_line(message.text)
                yield Share(_REPLIES, f"reply: {gist}", size)
            case ToolResult(call_id, name):
                yield Share(
                    _RESULTS, f"result of {_title(session, calls[call_id]) if call_id in calls else name}", size
                )


def _title(session: Session, call: ToolCall) -> str:
    tool = session.tools.get(call.name)
    return f"{call.name} {tool.summary(call.arguments)}" if tool else call.name
