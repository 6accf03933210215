"""Replies as servers and models really send them."""

import json

import pytest

from luxe_core import Reasoning, Retrying, ToolResult, Usage
from luxe_testkit import Raw

A, B = ("read", {"path": "a"}), ("read", {"path": "b"})


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def piece(name=None, arguments=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


def whole(path, **fields):
    return piece("read", json.dumps({"path": path}), **fields)


OPEN, REST_A, REST_B = '{"path":', '"a"}', '"b"}'
DELTAS = {
    "no index": [piece("read", OPEN, id="1"), piece(None, REST_A), piece("read", OPEN, id="2"), piece(None, REST_B)],
    "no id": [whole("a", index=0), whole("b", index=1)],
    "neither": [whole("a"), piece("read", OPEN), piece(None, REST_B)],
    "all index 0": [whole("a", index=0, id="1"), whole("b", index=0, id="2")],
    "one id twice": [whole("a", index=0, id="1"), whole("b", index=1, id="1")],
    "id before name": [whole("a", index=0, id="1"), piece(index=0, id="2"), whole("b", index=0)],
    "name in each": [piece("read", OPEN, id="1"), piece("read", REST_A, id="1"), piece("read", id="1"), whole("b")],
    "an id a delta": [piece("read", OPEN, index=0, id="1"), piece(None, REST_A, index=0, id="x"), whole("b", index=1)],
    "interleaved": [
        *(piece("read", OPEN, index=index) for index in (0, 1)),
        *(piece(None, rest, index=index) for index, rest in enumerate((REST_A, REST_B))),
    ],
    "interleaved by id": [
        *(piece("read", OPEN, id=id) for id in "12"),
        *(piece(None, rest, id=id) for id, rest in zip("12", (REST_A, REST_B), strict=True)),
    ],
    "objects": [piece("read", {"path": "a"}, index=0), piece("read", json.dumps('{"path": "b"}'), index=1)],
    "filler": [whole("a", index=0), whole("b", index=1), piece("", "", index=2)],
}


@pytest.mark.parametrize("pieces", DELTAS.values(), ids=DELTAS)
async def test_call_deltas_are_told_apart(pieces, open_talk, model, sse):
    model.script(sse(*(delta(tool_calls=[one]) for one in pieces), delta("stop")), "Done.")
    await (talk := await open_talk("chat"))()
    assert talk.calls == [A, B]
    assert len({call.id for call in talk.reply.calls}) == 2


async def test_an_id_that_a_server_uses_in_every_round_is_replaced(open_talk, model, sse):
    model.script(*[sse(delta("tool_calls", tool_calls=[whole(path, id="call_0")])) for path in "ab"], "Done.")
    await (talk := await open_talk("chat"))()
    assert len({result.call_id for result in talk.of(ToolResult)}) == 2


JSON_A, JSON_B = (json.dumps({"name": name, "arguments": arguments}) for name, arguments in (A, B))
XML = "<function=read>\n<parameter=path>\n12\n</parameter>\n<parameter=lines>\n[1, 2]\n</parameter>\n</function>"


@pytest.mark.parametrize(
    ("text", "rest", "calls"),
    [
        (JSON_A, "", [A]),
        (f"[{JSON_A}, {JSON_B}]", "", [A, B]),
        (f"```json\n{JSON_A}\n```", "", [A]),
        (f"I will `read`.<tool_call>\n{JSON_A}\n</tool_call><tool_call>{JSON_B}", "I will `read`.", [A, B]),
        (f"```xml\n<tool_call>{JSON_A}</tool_call>\n```", "", [A]),
        ('<|python_tag|>{"name": "read", "parameters": {"path": "a"}}', "", [A]),
        ('<function=read>{"path": "a"}</function>', "", [A]),
        (f"[TOOL_CALLS][{JSON_A}]", "", [A]),
        ('[TOOL_CALLS]read[ARGS]{"path": "a"}[TOOL_CALLS]read[ARGS]{"path": "b"}', "", [A, B]),
        (f"Now:<tool_call>\n{XML}\n</tool_call>", "Now:", [("read", {"path": "12", "lines": [1, 2]})]),
    ],
)
async def test_a_call_written_as_text_is_a_call(text, rest, calls, open_talk, model):
    model.script(text, "Done.")
    await (talk := await open_talk("chat"))()
    assert (talk.reply.text, talk.calls) == (rest, calls)


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "deploy", "arguments": {}}',
        '{"name": "read", "version": "1.0"}',
        f"A call looks like this:\n```\n<tool_call>{JSON_A}</tool_call>\n```",
        f"Qwen writes `<tool_call>{JSON_A}</tool_call>`.",
        f"For example {JSON_A}",
        "[1, 2]",
    ],
)
async def test_other_text_stays_text(text, open_talk, model):
    model.script(text)
    assert (await (await open_talk("chat"))()).text == text


@pytest.mark.parametrize("text", [f"<tool_call>{JSON_A[:-4]}", XML.partition("<parameter=lines>")[0]])
async def test_a_written_call_that_is_not_whole_is_not_run(text, open_talk, model):
    model.script(text, "Sorry.")
    await (await open_talk("chat"))()
    assert "was not run" in model.requests[1].last


async def test_numbers_that_json_lacks_are_not_sent_back(open_talk, model, sse):
    model.script(sse(delta("tool_calls", tool_calls=[piece("read", '{"path": NaN}')])), "Done.")
    await (talk := await open_talk("chat"))()
    assert talk.calls == [("read", {"path": "NaN"})]


async def test_an_emoji_split_between_deltas_is_whole(open_talk, model, sse):
    model.script(sse(delta(content="\ud83d"), delta("stop", content="\ude42")))
    assert (await (await open_talk("chat"))()).text == "🙂"


@pytest.mark.parametrize("ending", [["[DONE]"], [delta("stop")], [delta("stop"), "[DONE]"]])
async def test_either_sign_of_the_end_will_do(ending, open_talk, model, sse):
    model.script(sse(delta(content="Hi."), *ending))
    end = await (await open_talk("chat"))()
    assert (end.reason, end.text) == ("done", "Hi.")


async def test_a_stream_is_read_whatever_its_content_type(open_talk, model, sse):
    model.script(sse(delta("stop", content="Hi."), content_type="application/json"))
    assert (await (await open_talk("chat"))()).text == "Hi."


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("chat", {"error": {"code": 502, "message": "Provider disconnected"}}),
        ("chat", delta("insufficient_system_resource", content="Ha")),
        ("messages", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("responses", {"type": "error", "code": "server_error", "message": "Sorry"}),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Oh"}}}),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
    ],
)
async def test_a_passing_failure_inside_a_200_is_retried(protocol, event, open_talk, model, sse):
    model.script(sse(event), "Through.")
    talk = await open_talk(protocol)
    assert ((await talk()).text, len(talk.of(Retrying))) == ("Through.", 1)


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("chat", delta("content_filter", reasoning="Hm.", tool_calls=[whole("a")])),
        ("messages", {"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("gemini", {"candidates": [{"finishReason": "RECITATION"}]}),
        (
            "responses",
            {
                "type": "response.incomplete",
                "response": {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
            },
        ),
    ],
)
async def test_a_filtered_reply_fails_the_turn_and_the_session_goes_on(protocol, event, open_talk, model, sse):
    model.script(sse(event), "Fine.")
    talk = await open_talk(protocol)
    assert "declined" in (await talk()).detail
    assert not talk.of(ToolResult)
    assert (await talk()).text == "Fine."


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (Raw("<html>Log in</html>", content_type="text/html"), "web page"),
        (Raw("", 301, headers={"Location": "/elsewhere"}), "redirects to /elsewhere"),
        (Raw('error: {"code": 400, "message": "bad grammar"}\n\n'), "bad grammar"),
    ],
)
async def test_what_is_no_reply_at_all_is_explained(response, advice, open_talk, model):
    model.script(response)
    assert advice in (await (await open_talk("chat"))()).detail


async def replayed(open_talk, model, response, name):
    """What the next request says of a reply."""
    model.script(response, "Done.")
    await (await open_talk(name))()
    return model.requests[1].conversation.history[2 if name == "chat" else 1 : -1]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_chat_reasoning_returns_in_the_field_that_it_came_in(field, open_talk, model, sse):
    response = sse(delta(**{field: "Hm"}), delta("tool_calls", tool_calls=[whole("a")], **{field: "m."}))
    (message,) = await replayed(open_talk, model, response, "chat")
    assert {key: value for key, value in message.items() if "reasoning" in key} == {field: "Hmm."}


async def test_openrouter_reasoning_details_return_whole(open_talk, model, sse):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x", "index": 1}
    details = [text | {"text": "Hm"}, text | {"text": "m.", "signature": None}, text | {"signature": "sig"}, sealed]
    events = [delta(reasoning=detail.get("text"), reasoning_details=[detail]) for detail in details]
    (message,) = await replayed(open_talk, model, sse(*events, delta("stop", tool_calls=[whole("a")])), "chat")
    assert message["reasoning_details"] == [text | {"text": "Hmm.", "signature": "sig"}, sealed]
    assert "reasoning" not in message


async def test_mistral_thinking_chunks_return_as_chunks(open_talk, model, sse):
    chunks = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "So."}]
    (message,) = await replayed(open_talk, model, sse(delta("stop", content=chunks, tool_calls=[whole("a")])), "chat")
    assert message["content"] == chunks


async def test_a_gemini_signature_returns_through_chat_completions(open_talk, model, sse):
    extra = {"google": {"thought_signature": "sig"}}
    response = sse(delta("stop", tool_calls=[whole("a", extra_content=extra)]))
    (message,) = await replayed(open_talk, model, response, "chat")
    assert message["tool_calls"][0]["extra_content"] == extra


async def test_redacted_thinking_returns_in_its_place(open_talk, model, sse):
    blocks = [
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "So."},
        {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a"}},
    ]
    starts = [{"type": "content_block_start", "index": at, "content_block": block} for at, block in enumerate(blocks)]
    (message,) = await replayed(open_talk, model, sse(*starts, {"type": "message_stop"}), "messages")
    assert message["content"] == blocks


async def test_the_phase_of_a_responses_message_returns_and_unsealed_reasoning_does_not(open_talk, model, sse):
    function = {"type": "function_call", "call_id": "call_1", "name": "read", "arguments": "{}"}
    response = sse(
        {"type": "response.output_item.done", "output_index": 0, "item": {"type": "reasoning", "id": "rs_1"}},
        {"type": "response.output_item.added", "output_index": 1, "item": {"type": "message", "phase": "commentary"}},
        {"type": "response.output_text.delta", "output_index": 1, "delta": "So."},
        {"type": "response.completed", "response": {"output": [function]}},
    )
    message = {"type": "message", "role": "assistant", "content": "So.", "phase": "commentary"}
    assert await replayed(open_talk, model, response, "responses") == [message, function]


async def test_a_gemini_signature_returns_with_its_text(open_talk, model):
    model.script("Hi.", "Bye.")
    talk = await open_talk("gemini")
    await talk()
    await talk()
    (signed,) = (part.signed for part in talk.reply.parts if isinstance(part, Reasoning))
    assert model.requests[1].body["contents"][1]["parts"] == [{"text": "Hi.", **signed}]


@pytest.mark.parametrize(
    ("protocol", "counts"),
    [
        ("chat", {"usage": {"prompt_tokens": 10, "completion_tokens": 5, "prompt_cache_hit_tokens": 4}}),
        ("chat", {"usage": {"prompt_tokens": 10, "total_tokens": 15, "prompt_tokens_details": {"cached_tokens": 4}}}),
        ("chat", {"x_groq": {"usage": {"prompt_tokens": 10, "completion_tokens": 5, "prompt_cache_hit_tokens": 4}}}),
        (
            "gemini",
            {
                "candidates": [{"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 10, "cachedContentTokenCount": 4}
                | {"candidatesTokenCount": 2, "thoughtsTokenCount": 3},
            },
        ),
    ],
)
async def test_usage_is_read_in_each_dialect(protocol, counts, open_talk, model, sse):
    model.script(sse(delta("stop", content="Hi.") | counts))
    await (talk := await open_talk(protocol))()
    assert talk.reply.usage == Usage(6, 5, 4)
