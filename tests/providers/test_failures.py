"""Telling errors apart, in the vendors' own words, and how long Luxe waits."""

import json
import os
import time
from email.utils import formatdate

import pytest

import luxe_quirks
from luxe_core import App, Retrying
from luxe_testkit import Failure, Raw, ScriptedModel, call

OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
ALIBABAS_LINK = "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"


@pytest.fixture
def classify(workspace):
    return App(plugins=[luxe_quirks], discover=False).http.error


def error(message, **fields):
    return json.dumps({"error": {"message": message, **fields}}, indent=2)


def google_limit(period):
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}, {"retryDelay": "26s"}]
    return error(OVER_QUOTA, status="RESOURCE_EXHAUSTED", details=details)


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, error(OVER_QUOTA), "quota"),
        (429, error("No.", type="insufficient_quota"), "quota"),
        (429, error("No.", code="project_spend_limit_exceeded"), "quota"),
        (429, error("No.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "quota"),
        (429, google_limit("Day"), "quota"),
        (400, error("Your credit balance is too low to access the Anthropic API."), "quota"),
        (400, error("You have reached your specified API usage limits."), "quota"),
        (402, error("Insufficient Balance"), "quota"),
        (200, error(OVER_QUOTA, code="insufficient_quota"), "quota"),
        (429, google_limit("Minute"), "passing"),
        (429, error("Too many tokens per minute. Reduce the length of the prompt or wait."), "passing"),
        (502, "<html>Bad gateway</html>", "passing"),
        (503, error("Loading model"), "passing"),
        (500, "", "passing"),
        (200, error("Something broke upstream"), "passing"),
        (500, error("tools param requires --jinja flag"), "fatal"),
        (500, error("image input is not supported"), "fatal"),
        (200, error("Bad tool schema", type="invalid_request_error"), "fatal"),
        (200, error("Forbidden", code=403), "fatal"),
        (404, '{"error": "model not found"}', "fatal"),
        (413, "Payload Too Large", "overflow"),
        (429, error(f"{OVER_QUOTA} {ALIBABAS_LINK}", code="insufficient_quota"), "passing"),
        (429, error(f"Free allocated quota exceeded. {ALIBABAS_LINK}", code="insufficient_quota"), "quota"),
        (402, error("Retry later, or add credits.", metadata={"reason": "in_flight_budget_exhausted"}), "passing"),
        (429, error("you have reached your session usage limit, please wait or upgrade to continue"), "passing"),
        (429, error("You've reached your usage limit for this period."), "passing"),
        (403, error("You've reached your usage limit for this billing cycle."), "quota"),
        (429, error("Check your account.", type="exceeded_current_quota_error"), "quota"),
        (429, error("Budget has been exceeded! Current cost: 5.0, Max budget: 1.0"), "quota"),
        (200, error("Too many tokens, please wait before trying again."), "passing"),
        (400, error("Provider returned error", metadata={"raw": '{"type": "overloaded_error"}'}), "passing"),
        (498, error("Flex Tier Capacity Exceeded"), "passing"),
        (499, error("The operation was cancelled.", status="CANCELLED"), "passing"),
        (400, error("Output blocked by content filtering policy", type="invalid_request_error"), "declined"),
        (400, error("Prompt exceeds max length", code="1261"), "overflow"),
        (400, error("decoded body exceeds 50331648 bytes"), "overflow"),
        (500, "<html>Ask for permission, or check your usage limit</html>", "passing"),
        (200, error("Your input exceeds the context window of this model."), "overflow"),
    ],
)
def test_errors_are_told_apart(classify, status, body, kind):
    assert classify(status, body).kind == kind


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens.",
        "prompt is too long: 9000 tokens > 4096 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (4096).",
        "This model's maximum prompt length is 4096 but the request contains 9000 tokens.",
        "Prompt contains 9000 tokens, too large for model with 4096 maximum context length",
        "The input (9000 tokens) is longer than the model's context length (4096 tokens).",
        "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "This model's maximum context length is 4,096 tokens.",
        "prompt token count of 9000 exceeds the limit of 4096",
        "Input tokens exceed the configured limit of 4096 tokens. Your messages resulted in 9000 tokens.",
        "Unable to submit request because the input token count is 9000 but model only supports up to 4096.",
        "Invalid request: Your request exceeded model token limit: 4096 (requested: 9000)",
        "Input length 9000 exceeds the maximum allowed input length of 4096 tokens.",
    ],
)
def test_an_overflow_gives_the_real_window(classify, message):
    failure = classify(400, error(message))
    assert (failure.kind, failure.window) == ("overflow", 4096)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "3"}, "", 3),
        ({"retry-after": "3", "retry-after-ms": "2500"}, "", 2.5),
        ({"retry-after": formatdate(0, usegmt=True)}, "", 0),
        ({"retry-after": "soon"}, "", None),
        ({}, google_limit("Minute"), 26),
        ({}, error("Rate limit reached. Please try again in 1.5s."), 1.5),
    ],
)
def test_the_wait_that_a_service_asks_for_is_read(classify, headers, body, seconds):
    assert classify(429, body, headers).retry_after == seconds


def test_openrouter_errors_show_the_upstream_reason(classify):
    assert "no such tool" in str(classify(400, error("Provider returned error", metadata={"raw": "no such tool"})))


async def test_retries_back_off_and_end(open_talk, model):
    model.reply = lambda request: Failure(503, "Down")
    talk = await open_talk("chat")
    assert (await talk()).exit_code == 1
    assert [event.seconds for event in talk.of(Retrying)] == [0.5, 1, 2, 4, 8, 16, 30, 30]


async def test_a_spent_quota_is_not_retried(open_talk, model):
    model.reply = lambda request: Failure(429, OVER_QUOTA, code="insufficient_quota")
    assert "quota is spent" in (await (await open_talk("chat"))()).detail
    assert len(model.requests) == 1


async def test_a_wait_past_the_bound_is_refused_at_once(open_talk, model):
    model.script(Failure(429, "Later", {"Retry-After": "86400"}))
    talk = await open_talk("chat")
    assert "network.max_wait_secs" in (await talk()).detail
    assert not talk.of(Retrying)


async def test_a_dead_endpoint_is_one_line(open_talk, workspace):
    with ScriptedModel() as gone:
        workspace.models(providers={"gone": {"base_url": f"{gone.url}/v1"}})
    assert f"cannot connect to 127.0.0.1:{gone.port}" in (await (await open_talk("gone"))()).detail


async def test_a_silent_server_times_out(open_talk, model, workspace):
    workspace.config(network={"idle_timeout_secs": 0.05, "retries": 0})
    model.script(Raw(b"", stall=True))
    assert "network.idle_timeout_secs" in (await (await open_talk("chat"))()).detail


async def test_any_byte_keeps_a_slow_server_alive(open_talk, model, workspace):
    def slowly():
        for _ in range(22):
            time.sleep(0.1)
            yield b":"
        yield b'\n\ndata: {"choices": [{"delta": {"content": "At last."}, "finish_reason": "stop"}]}\n\n'

    workspace.config(network={"idle_timeout_secs": 2, "retries": 0})
    model.script(Raw(slowly()))
    assert (await (await open_talk("chat"))()).text == "At last."


PAGE = "<!DOCTYPE html><html><head><title>Back soon</title><style>p { color: red }</style></head></html>"


@pytest.mark.parametrize(
    "stand_in",
    [
        Raw(PAGE, content_type="text/html"),
        Raw(PAGE, 404, content_type="text/html"),
        Raw("", 302, headers={"Location": "/portal"}),
    ],
)
async def test_a_page_in_the_services_place_is_waited_out_once_the_service_has_answered(stand_in, open_talk, model):
    model.script(stand_in, call("read"), stand_in, "Done.")
    talk = await open_talk("chat")
    assert ((await talk()).exit_code, len(model.requests)) == (1, 1)
    assert (await talk()).text == "Done."


def test_a_gateways_page_is_shown_by_its_title(classify):
    assert str(classify(524, PAGE)) == 'error (HTTP 524): a web page, "Back soon"'


def half_a_reply(reason, text="Half"):
    return {"choices": [{"delta": {"content": text}, "finish_reason": reason}]}


@pytest.mark.parametrize("reason", ["error_finish", None])
async def test_a_stream_that_a_gateway_closed_tidily_is_not_taken_for_the_answer(reason, open_talk, model, sse):
    model.script(call("read"), sse(half_a_reply(reason), "[DONE]"), "Whole.")
    assert (await (await open_talk("chat"))()).text == "Whole."


@pytest.mark.parametrize(
    ("reason", "text", "detail"),
    [("sensitive", "Half", "Its reason: sensitive"), ("model_context_window_exceeded", "", "context is full")],
)
async def test_z_ais_own_finish_reasons_are_understood(reason, text, detail, open_talk, model, sse):
    model.script(sse(half_a_reply(reason, text), "[DONE]"))
    assert detail in (await (await open_talk("chat"))()).detail


async def test_ipv6_entries_in_no_proxy_do_not_stop_a_request(start_app, monkeypatch):
    monkeypatch.setenv("no_proxy", listed := ".corp, 10.0.0.0/8, fd07:b51a::/64, [::1], [::2]:80")
    assert not (await start_app()).http.client("https://127.0.0.1").is_closed
    assert os.environ["no_proxy"] == listed


@pytest.mark.parametrize(
    ("status", "message"), [(413, "It exceeds the limit of 32 MB."), (400, "This model only supports up to 5 images.")]
)
def test_another_kind_of_limit_is_not_taken_for_the_window(classify, status, message):
    assert classify(status, error(message)).window is None
