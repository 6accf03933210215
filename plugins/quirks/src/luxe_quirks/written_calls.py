"""Tool calls that a model wrote as text, as local ones do when their server does not parse them."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import evolve

from luxe_core import AssistantMessage, Json, Reasoning, Request, Text, ToolCall, parse_json

QUOTED_CODE = r"```.*?```|`[^`\n]*`"
TAGGED_CALLS = (
    r"<tool_call>(?:(?!<tool_call>).)*?</tool_call>|<function=(?:(?!<function=).)*?</function>|\[TOOL_CALLS\]"
)
# The first that matches at a place wins. Quoted code comes before the tags, so a call that is only quoted is left.
_FORMS = (
    r"\A\s*```\w*\n(?P<fenced>\s*[<\[{].*)```\s*\Z",  # the whole reply is one block of code
    r"\A\s*(?:<\|python_tag\|>)?(?P<bare>(?:\[\s*)?\{.*[\]}])\s*\Z",  # the whole reply is JSON
    QUOTED_CODE,
    r"(?:<tool_call>\s*)?<function=(?P<function>[\w-]+)>(?P<body>.*?)(?:</function>(?:\s*</tool_call>)?|(?P<cut>\Z))",
    r"<tool_call>(?P<tagged>.*?)(?:</tool_call>|\Z)",
    r"\[TOOL_CALLS\](?:(?P<mistral>[\w-]+)\[ARGS\])?(?P<listed>.*?)(?=\[TOOL_CALLS\]|\Z)",
)
_ANY_FORM = re.compile("|".join(_FORMS), re.DOTALL)

Schemas = Mapping[str, Json]  # each tool's parameters, by its name


class _Written(NamedTuple):
    """A call that was found in text, with its arguments still as JSON text."""

    name: str
    arguments: str


def with_written_calls(request: Request, reply: AssistantMessage) -> AssistantMessage:
    """The reply with each call that its text makes to a real tool turned into a real call."""
    accepted: dict[str, Json] = {name: {} for name in request.session.tools}
    rest, written = _extract(reply.text, accepted | {spec.name: spec.parameters for spec in request.tools})
    if not written:
        return reply
    reasoning = [part for part in reply.parts if isinstance(part, Reasoning)]
    text = [Text(rest)] if rest.strip() else []
    was_cut = reply.stop == "length"
    calls = [ToolCall.parse(*call, may_be_cut=was_cut and call is written[-1]) for call in written]
    return evolve(reply, parts=(*reasoning, *text, *calls))


def _extract(text: str, schemas: Schemas) -> tuple[str, list[_Written]]:
    """The text without its calls to these tools, and those calls."""
    found: list[_Written] = []

    def take_out(match: re.Match[str]) -> str:
        calls = _calls_in(match, schemas)
        if not calls or any(call.name not in schemas for call in calls):
            return match[0]
        found.extend(calls)
        return ""

    return _ANY_FORM.sub(take_out, text), found


def _calls_in(match: re.Match[str], schemas: Schemas) -> list[_Written]:
    if name := match["function"]:
        is_whole = match["cut"] is None
        if is_whole and "<parameter=" in match["body"]:
            return [_Written(name, _parameters_as_json(match["body"], schemas.get(name, {})))]
        return [_Written(name, match["body"])]
    if name := match["mistral"]:
        return [_Written(name, match["listed"])]
    if fenced := match["fenced"]:
        rest, found = _extract(fenced, schemas)
        return [] if rest.strip() else found
    data = parse_json(match["bare"] or match["tagged"] or match["listed"] or "")
    if data is None and (broken := re.match(r'\s*\{\s*"name":\s*"([\w-]+)"', match["tagged"] or "")):
        return [_Written(broken[1], match["tagged"])]  # never run, but the model is told why
    return [_json_call(one) for one in (data if isinstance(data, list) else [data])]


def _json_call(data: Any) -> _Written:
    match data:
        case {"name": str(name), "arguments": arguments} | {"name": str(name), "parameters": arguments}:
            return _Written(name, json.dumps(arguments))
        case {"name": str(name), **others} if not others:
            return _Written(name, "")
    return _Written("", "")  # names no tool, so the text stays text


def _parameters_as_json(body: str, schema: Json) -> str:
    """The arguments in `<parameter=NAME>` tags. Each is text, so the schema says which to read as JSON."""
    arguments = {}
    for name, text in re.findall(r"(?s)<parameter=([\w-]+)>\n?(.*?)\n?</parameter>", body):
        is_string = schema.get("properties", {}).get(name, {}).get("type") == "string"
        parsed = None if is_string else parse_json(text)
        arguments[name] = text if parsed is None else parsed
    return json.dumps(arguments)
