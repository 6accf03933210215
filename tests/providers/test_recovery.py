"""Bad replies and refusals that a request gets past, on each protocol that can have them."""

import itertools
import json
import socket
import time

import pytest

from luxe_core import CallDelta, Retrying, Spent, TextDelta, ThinkingDelta, ToolResult, ToolStarted
from luxe_testkit import Failure, Raw, Reply, ToolCall, call

CALL = '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>'
PATIENT = {"network.retries": None, "network.max_wait_secs": 30_000}


def limit_of(request):
    body = request.body
    return (
        body.get("max_tokens")
        or body.get("max_output_tokens")
        or body.get("generationConfig", {}).get("maxOutputTokens")
    )


async def test_thinking_in_tags_is_not_run_shown_or_taken_for_the_answer(protocol, open_talk, model):
    model.script(f"\n<think>I could send {CALL} but no.</think>\n\nNo need.", "Bye.")
    talk = await open_talk(protocol)
    assert ((await talk()).text, talk.of(ToolResult)) == ("No need.", [])
    assert "".join(delta.text for delta in talk.of(TextDelta)) == "No need."
    assert "".join(delta.text for delta in talk.of(ThinkingDelta)) == f"I could send {CALL} but no."
    assert (await talk()).text == "Bye."


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (f"I could send {CALL} but no.</think>No need.", "No need."),
        (f"I could send {CALL} but no. </think> No need.", "No need."),
        (f"Well. <think>I could send {CALL}</think>No need.", "Well. No need."),
        (f"Well. <think> I could send {CALL} </think>", "Well."),
        (f"No need.\n<thinking>\nUnless {CALL}", "No need."),
        (f"[THINK]{CALL}[/THINK]<think>{CALL}</think>No need.", "No need."),
        ("Put it between <think> and </think> tags.", "Put it between <think> and </think> tags."),
        ("`<think>` opens it.\n```\n</think>\n```", "`<think>` opens it.\n```\n</think>\n```"),
        ("<thi", "<thi"),
        ("Qwen writes its calls in a <tool_call> tag.", "Qwen writes its calls in a <tool_call> tag."),
    ],
)
async def test_thinking_is_told_from_the_answer_wherever_it_stands(text, answer, open_talk, model):
    model.script(text)
    talk = await open_talk("chat")
    assert ((await talk()).text, talk.of(ToolResult)) == (answer, [])


async def test_a_call_after_the_thinking_runs_with_any_tags_in_its_arguments(open_talk, model):
    model.script("<think>Hm.</think>" + CALL.replace('"a"', '"<think>x</think>"'), "Done.")
    await (talk := await open_talk("chat"))()
    assert talk.calls == [("read", {"path": "<think>x</think>"})]
    assert model.requests[1].body["messages"][2]["content"].startswith("<think>Hm.</think>")


async def test_steering_comes_after_the_results_and_not_inside_one(protocol, open_talk, model):
    model.script(Reply(tool_calls=[ToolCall("read", {"path": name}) for name in ("a.png", "b")]), call("read"), "Done.")
    talk = await open_talk(protocol)
    stop = talk.session.subscribe(
        lambda event: isinstance(event, ToolStarted) and (talk.session.steer("Use tabs."), stop())
    )
    await talk()
    last = model.requests[1].conversation.turns[-1]
    assert model.requests[1].results == ["contents of a.png", "contents of b"]
    assert (last.role, last.text) == ("user", "<luxe-note>\nThe user adds: Use tabs.\n</luxe-note>")
    assert model.requests[2].extends(model.requests[1])


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (Reply(), "was empty"),
        (Reply("<think>All thought.</think>"), "was empty"),
        (Reply('Now: <invoke name="read"><parameter name="path">a</parameter></invoke>'), "cannot read"),
        (Reply('<|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path": "a"}'), "cannot read"),
        (Reply("<tool_call>read\n<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>"), "cannot read"),
        (Reply("<read>\n<path>a</path>\n</read>"), "cannot read"),
        (Reply('```tool_code\nread(path="a")\n```'), "cannot read"),
        (Reply('```xml\n<invoke name="read">\n</invoke>\n```'), "cannot read"),
        (Reply('{"tool": "read", "args": {"path": "a"}}'), "cannot read"),
        (Reply('[read(path="a")]'), "cannot read"),
        (Reply("I will try again. " * 3000), "repeated one phrase"),
        (Reply("\n" * 40_000), "repeated one phrase"),
        (Reply(reasoning="Wait. " * 9000), "repeated one phrase"),
        (Failure(400, "Failed to call a function.", code="tool_use_failed"), "could not read the tool call"),
    ],
    ids=itertools.count(),
)
async def test_the_model_is_told_what_was_wrong_with_its_reply(protocol, reply, told, open_talk, model):
    model.script(call("read"), reply, "Done.")
    assert (await (await open_talk(protocol))()).text == "Done."
    assert told in model.requests[2].last


@pytest.mark.parametrize("protocol", ["chat", "messages"])
async def test_a_call_that_was_announced_but_lost_is_asked_for(protocol, open_talk, model):
    model.script(Reply("Let me look.", lost_call=True), "Done.")
    assert (await (await open_talk(protocol))()).text == "Done."
    assert "no call arrived" in model.requests[1].last


async def test_a_long_reply_that_only_nearly_repeats_is_kept(open_talk, model):
    text = "".join(f"| row {number} | the same as ever |\n" for number in range(2000))
    model.script(text)
    assert (await (await open_talk("chat"))()).text == text


async def test_an_outage_uses_up_none_of_the_tries_for_bad_replies(open_talk, model):
    model.script(*[Failure(503)] * 5, Reply(), "Done.")
    assert (await (await open_talk("chat", settings=PATIENT))()).text == "Done."


@pytest.mark.parametrize(
    "beat", [b": ping\n\n", b'data: {"type": "ping", "choices": [{"delta": {"content": ""}}]}\n\n']
)
async def test_a_stream_of_keep_alives_is_cut_off(protocol, beat, open_talk, model):
    model.script(Raw(time.sleep(0.01) or beat for _ in itertools.count()), "Done.")
    talk = await open_talk(protocol, settings={"network.stall_timeout_secs": 0.2})
    assert (await talk()).text == "Done."
    assert "network.stall_timeout_secs" in talk.of(Retrying)[0].reason


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
async def test_a_calls_arguments_show_as_they_stream(protocol, open_talk, model):
    model.script(call("read", path="a" * 100), "Done.")
    await (talk := await open_talk(protocol))()
    deltas = talk.of(CallDelta)
    assert len(deltas) > 1
    assert (deltas[0].name, json.loads("".join(delta.text for delta in deltas))) == ("read", {"path": "a" * 100})


async def test_a_refusal_shows_its_reason_and_only_a_patient_run_asks_again(protocol, open_talk, model):
    model.script(*[Reply(refusal="It looks like malware.")] * 2, "Done.")
    end = await (await open_talk(protocol))()
    assert (end.exit_code, end.failure, "It looks like malware." in end.detail) == (1, "declined", True)
    talk = await open_talk(protocol, settings=PATIENT)
    assert (await talk()).text == "Done."
    assert "It looks like malware." in talk.of(Retrying)[0].reason


@pytest.mark.parametrize("protocol", ["messages", "gemini"])
async def test_a_paused_reply_is_continued_and_each_part_is_billed(protocol, open_talk, model):
    model.script(Reply("One,", reasoning="Hm.", paused=True), Reply(" two,", paused=True), " three.", "Bye.")
    talk = await open_talk(protocol)
    assert ((await talk()).text, len(talk.of(Spent))) == ("One, two, three.", 3)
    assert (await talk()).text == "Bye."


async def test_an_expired_key_is_fetched_again_but_a_wrong_one_is_not_sent_twice(open_talk, model, workspace):
    key_file = workspace.write("key", "first-key")
    workspace.models(providers={"lab": {"base_url": f"{model.url}/v1", "api_key": f"!cat {key_file}"}})
    model.script(lambda request: key_file.write_text("second-key") and Failure(401, "Expired"), "Done.", Failure(401))
    talk = await open_talk("lab")
    assert ((await talk()).text, (await talk()).failure) == ("Done.", "fatal")
    assert [request.headers["authorization"][7:] for request in model.requests] == ["first-key", *["second-key"] * 2]


async def test_a_key_command_that_fails_for_a_while_is_waited_for(open_talk, model, workspace):
    key_file = workspace.write("key", "first-key")
    workspace.models(providers={"lab": {"base_url": f"{model.url}/v1", "api_key": f"!cat {key_file}"}})
    expired = Failure(401, "Expired")
    model.script(
        lambda _: key_file.unlink() or expired, lambda _: key_file.write_text("second-key") and expired, "Done."
    )
    assert (await (talk := await open_talk("lab"))()).text == "Done."
    assert "gave no key" in talk.of(Retrying)[0].reason


async def test_a_failed_turn_is_tried_again_with_no_new_message(protocol, open_talk, model):
    model.script(call("read"), Failure(503), "Done.")
    talk = await open_talk(protocol, settings={"network.retries": 0})
    assert (await talk()).failure == "passing"
    assert (await talk.session.try_again()).text == "Done."
    assert model.requests[2].raw == model.requests[1].raw


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Usage limit reached for 5 hour. Your limit will reset at 2027-01-04 19:55:03", 0.5),  # no zone, so it polls
        ("You have hit your usage limit. Try again in 4 hours 30 minutes.", 16_200),
        ("Rate limit reached on tokens per day. Please try again in 7m12.5s.", 432.5),
        ("usage limit exceeded, 5-hour usage limit reached, resets at {in_two_hours}", 7200),
    ],
)
async def test_a_patient_run_waits_for_a_window_to_end(message, seconds, open_talk, model):
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 7200))
    model.script(Failure(429, message.format(in_two_hours=moment)), "Done.")
    talk = await open_talk("chat", settings=PATIENT)
    assert (await talk()).text == "Done."
    assert talk.of(Retrying)[0].seconds == pytest.approx(seconds, rel=0.01)


@pytest.mark.parametrize("first", [Reply(reasoning="Hm."), Reply("Half a sen"), Reply("", [ToolCall("read", '{"pa')])])
async def test_a_services_own_low_limit_is_raised_after_one_cut(first, open_talk, model):
    cut = Reply(first.text, first.tool_calls, first.reasoning, output_tokens=2048, cut=True)
    model.reply = lambda request: "Done." if limit_of(request) else cut
    assert (await (await open_talk("chat"))()).text == "Done."
    assert list(map(limit_of, model.requests)) == [None, 16_384]


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens for claude-3-20240307",
        "max_tokens is too large: 64000. This model supports at most 8192 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "max_tokens参数非法：限制数值范围[1,8192]",
        "The maximum tokens you requested exceeds the model limit of 8192",
        "It has a maxOutputTokens value of 64000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
        "`max_completion_tokens` must be less than or equal to `8192`, which is less than the `context_window`",
    ],
)
async def test_the_limit_is_lowered_for_good_when_a_service_asks(message, open_talk, model, workspace):
    workspace.models(models={"chat/m": {"max_tokens": 64_000}})
    model.script(Failure(400, message), call("read"), "Done.")
    assert (await (talk := await open_talk("chat"))()).text == "Done."
    assert (list(map(limit_of, model.requests)), talk.session.model.window) == ([64_000, 8192, 8192], 128_000)


@pytest.mark.parametrize(
    ("failure", "window"),
    [
        (
            Failure(
                400,
                "This model's maximum context length is 32768 tokens. However, you requested 33768 tokens "
                "(1000 in the messages, 32768 in the completion).",
            ),
            32_768,
        ),
        (Failure(400, "input length and `max_tokens` exceed context limit: 1000 + 32768 > 32768"), 32_768),
        (Failure(413, "Request too large on tokens per minute (TPM): Limit 12000, Requested 33768."), 128_000),
        (Failure(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 33768."), 128_000),
        (Failure(402, "This needs more credits, or fewer max_tokens. You can only afford 9000."), 128_000),
    ],
)
async def test_a_limit_that_leaves_no_room_for_the_prompt_is_lowered(failure, window, open_talk, model, workspace):
    workspace.models(models={"chat/m": {"max_tokens": 32_768}})
    model.script(failure, "Done.")
    assert (await (talk := await open_talk("chat"))()).text == "Done."
    assert (limit_of(model.requests[1]) <= 31_768, talk.session.model.window) == (True, window)


async def test_too_many_bytes_drop_the_older_images_and_leave_the_window(protocol, open_talk, model, picture):
    looks = [Reply(tool_calls=[ToolCall("read", {"path": f"{name}.png"})], reasoning="Hm.") for name in "ab"]
    model.script(*looks, Failure(413, "Request exceeds the maximum allowed number of bytes."), "Done.")
    assert (await (talk := await open_talk(protocol))()).text == "Done."
    assert [request.raw.count(picture.data.encode()) for request in model.requests] == [0, 1, 2, 1]
    assert talk.session.model.window == 128_000


async def test_a_413_that_nothing_cures_shows_the_services_words(open_talk, model):
    model.script(Failure(413, "Request too large on tokens per minute (TPM): Limit 600, Requested 900."))
    end = await (talk := await open_talk("chat"))()
    assert ("Limit 600" in end.detail, talk.session.model.window) == (True, 128_000)


@pytest.mark.parametrize(("refusals", "reason"), [(3, "done"), (4, "context")])
async def test_a_patient_run_sends_it_again_a_few_times(refusals, reason, open_talk, model):
    model.script(*[Failure(413, "Too large")] * refusals, "Done.")
    assert (await (await open_talk("chat", settings=PATIENT))()).reason == reason


async def test_a_refused_level_is_recognised_by_its_param(open_talk, model):
    model.script(Failure(400, "Unsupported value: 'none'.", param="reasoning.effort"), "Done.")
    assert (await (await open_talk("responses", thinking="off"))()).text == "Done."
    assert model.requests[1].body["reasoning"]["effort"] == "minimal"


@pytest.mark.parametrize(
    ("counts", "cost"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({"cost_in_usd_ticks": 37_756_000}, 0.0037756),
    ],
)
async def test_the_cost_that_a_service_reports_outranks_the_price(counts, cost, open_talk, model, workspace, sse):
    workspace.models(models={"chat/m": {"cost": {"input": 1, "output": 1}}})
    choice = {"delta": {"content": "Hi."}, "finish_reason": "stop"}
    model.script(sse({"choices": [choice], "usage": {"prompt_tokens": 10, **counts}}))
    await (talk := await open_talk("chat"))()
    assert talk.of(Spent)[0].cost == pytest.approx(cost)


async def test_connections_are_kept_alive(start_app, model):
    app = await start_app()
    await app.http.json(f"{model.url}/v1/models", {})
    reused = await app.http.client(model.url).get(f"{model.url}/v1/models")
    connection = reused.extensions["network_stream"].get_extra_info("socket")
    assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
