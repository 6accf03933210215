"""Markup in a reply's text that its server should have read: thinking, and tool calls."""

import re
from collections.abc import Iterable, Mapping

from attrs import evolve

from luxe_core import AssistantMessage, ProviderError, Reasoning, Request, Text

from .written_calls import QUOTED_CODE, TAGGED_CALLS, with_written_calls

# How the calls that Luxe cannot read begin. Each is a model's own format, or one that it learnt from another agent.
_OTHER_CALLS = (
    r"<(?:\w+:)?(?:invoke name=|function_calls?>|tool_calls?[> ]|tool_use[> ]|tool_code>|use_mcp_tool>|function[ =])",
    r"<[|｜][^<>\n]{0,20}(?:tool.?call|DSML|python_tag|action_start)",
    r"<start_function_call>|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|\bto=functions\.",
)
_UNREAD_CALL = (
    "Your last reply wrote a tool call as text, in a form that Luxe cannot read or to a tool that does not exist. "
    "Nothing ran, and the reply was discarded. Make the call through the tool-calling interface, with a listed tool."
)


def without_markup(request: Request, reply: AssistantMessage) -> AssistantMessage:
    """The reply with its thinking set apart, and its written calls made real. Raises if it has one that cannot be."""
    thoughts, text = _split_thinking(reply.text, request.thinking_tags)
    if thoughts:
        reasoning = [part for part in reply.parts if isinstance(part, Reasoning)] or [Reasoning("\n".join(thoughts))]
        answer = [Text(text.strip())] if text.strip() else []
        reply = evolve(reply, parts=(*reasoning, *answer, *reply.calls))
    may_call = request.allow_tools and request.tools and reply.stop != "refusal"
    if not may_call or reply.calls:
        return reply
    reply = with_written_calls(request, reply)
    if not reply.calls and reply.stop == "end" and _tries_to_call(reply.text, request.session.tools):
        raise ProviderError(
            "the model wrote a tool call in a markup that Luxe cannot read", "garbled", advice=_UNREAD_CALL
        )
    return reply


def _split_thinking(text: str, tags: Mapping[str, str]) -> tuple[list[str], str]:
    """The thoughts in a text, and the rest of it. The thinking that a reply opens with was taken out as it streamed.

    A tag in quoted code or in a call's arguments is not markup, and nor is one that stands as a word in a sentence.
    """
    openings, closings = (_any_of(some) for some in (tags, tags.values()))
    thoughts: list[str] = []
    answer, position = "", 0
    landmarks = re.compile(f"{QUOTED_CODE}|{TAGGED_CALLS}|(?P<opening>{openings})|(?P<closing>{closings})", re.DOTALL)
    while tags and (match := landmarks.search(text, position)):
        before = text[position : match.start()]
        answer, position = answer + before, match.end()
        if match["opening"] and not _is_only_mentioned(match):
            thought, closing, _ = text[position:].partition(tags[match["opening"]])
            thoughts.append(thought)
            position += len(thought) + len(closing)
        elif match["closing"] and not _is_only_mentioned(match):  # the prompt's template held the opening tag
            thoughts.append(answer)
            answer = ""
        else:
            answer += match[0]
    return thoughts, answer + text[position:]


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, texts))


def _is_only_mentioned(tag: re.Match[str]) -> bool:
    """Whether a tag stands as a word does, as in "the <think> tag", and could be hiding no call."""
    text, start, end = tag.string, tag.start(), tag.end()
    if not (text.endswith(tuple(" (\"'"), 0, start) and text.startswith(tuple(" .,)\"'"), end)):
        return False
    hidden = text[end:] if tag["opening"] else text[:start]
    return not any(sign in hidden for sign in ("<tool_call>", "<function=", "[TOOL_CALLS]"))


def _tries_to_call(text: str, tool_names: Iterable[str]) -> bool:
    if re.search(r"(?m)^```tool_(?:code|call|use)\b", text):
        return True
    is_one_block = re.fullmatch(r"```\w*\n([^`]*)```", text.strip())
    own_words = is_one_block[1].strip() if is_one_block else re.sub(QUOTED_CODE, "", text, flags=re.DOTALL).strip()
    tool = f"(?:{_any_of(tool_names)})"
    forms = (
        # A call has arguments, which a mere mention of its tag does not.
        rf"(?:{'|'.join(_OTHER_CALLS)})(?s:.{{0,200}}?)(?:\{{|</|\w=)",
        rf"(?m:^) *<{tool}(?:>\s*[<{{]| \w+=)",  # <read><path>...
        rf'\A\{{\s*"(?:tool|tool_name|action|function)":\s*(?:\{{\s*"name":\s*)?"{tool}",',  # {"tool": "read", ...
        rf'\A\[?{tool}\(\w+=".*\)\]?\Z',  # read(path="a")
    )
    return any(re.search(form, own_words) for form in forms)
