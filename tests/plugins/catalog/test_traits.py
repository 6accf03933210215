"""What differs by model, through the whole product. The scripted model stands behind the services' names."""

import base64
import io
import os

import pytest
from PIL import Image

from luxe_core import App, Compacted, ConfigError, Spent, hookimpl
from luxe_testkit import Failure, PromptCache, Raw, Reply, ScriptedUser, ToolCall, call

OPUS, GPT = "anthropic/claude-opus-5", "openai/gpt-5.6-sol"
PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** End Patch"


@pytest.fixture(autouse=True)
def services(workspace, model):
    names = ("anthropic", "openai", "google", "fireworks", "deepseek", "qwen", "openrouter", "lab")
    workspace.models(providers={name: {"base_url": f"{model.url}/v1", "api_key": "x"} for name in names})
    model.reply = lambda request: "Done."


@pytest.mark.parametrize(
    ("name", "wanted", "level", "max_tokens"),
    [
        (OPUS, None, "high", 128_000),
        ("anthropic/claude-opus-5-5", "off", "low", 128_000),
        ("anthropic/claude-haiku-4-5-20251001", None, "medium", 64_000),
        ("anthropic/claude-opus-4-20250514", "low", "low", 32_000),
        ("openrouter/anthropic/claude-sonnet-4.6", "max", "max", 128_000),
        ("anthropic/claude-sonnet-4-6", "xhigh", "high", 128_000),
        ("lab/claude-4.5-sonnet", None, "medium", 64_000),
        ("openai/gpt-5.4", None, "medium", 128_000),
        ("openai/gpt-5.4", "max", "xhigh", 128_000),
        ("openai/gpt-5.4", "minimal", "low", 128_000),
        ("openai/gpt-5", "off", "minimal", 128_000),
        ("openai/gpt-4o", "high", None, 16_384),
        ("google/gemini-3.1-pro-preview", "off", "low", 65_535),
        ("fireworks/accounts/a/models/any", None, None, 32_768),
        ("lab/qwen-claude-opus-4.6-distill.gguf", None, None, None),
        ("deepseek/deepseek-chat", None, None, 8192),
        ("qwen/qwen-max", None, None, 8192),
        ("lab/deepseek-v4-pro", None, None, None),
    ],
)
async def test_each_model_has_its_own_limit_and_thinking(name, wanted, level, max_tokens):
    async with App() as app:
        found = app.models.find(name)
    assert (found.thinking_for(wanted), found.max_tokens) == (level, max_tokens)


async def test_a_plugin_outranks_the_table_and_the_user_outranks_both(workspace):
    class Acme:
        @hookimpl
        def luxe_rewrite_model(self, model):
            return model.with_defaults(max_tokens=1000, default_thinking="low")

    tiers = [{"above": 200_000, "input": 2, "output": 2}]
    workspace.models(models={GPT: {"max_tokens": 500, "cost": {"input": 1, "output": 1, "tiers": tiers}}})
    async with App(plugins=[Acme()]) as app:
        found = app.models.find(GPT)
    assert (found.max_tokens, found.default_thinking, found.edit_format) == (500, "low", "patch")
    assert found.cost.tiers[0].above == 200_000


def test_a_price_tier_must_say_where_it_starts(workspace, run_turn):
    workspace.models(models={GPT: {"cost": {"input": 1, "output": 1, "tiers": [{"input": 2, "output": 2}]}}})
    with pytest.raises(ConfigError, match='needs "above"'):
        run_turn()


def test_the_default_level_is_sent_and_shown_but_not_remembered(model, run_turn):
    turn = run_turn(model=GPT)
    assert (model.requests[0].body["reasoning"], turn.session.thinking) == (
        {"effort": "medium", "summary": "auto"},
        "medium",
    )
    assert run_turn(model=OPUS, resume=turn.session.id).session.thinking == "high"


def test_a_model_trained_on_patches_writes_them_as_raw_text(workspace, model, run_turn):
    model.script(call("apply_patch", input=PATCH))
    turn = run_turn(model=GPT)
    assert workspace.read("new.txt") == "hello\n"
    kinds = {tool["name"]: tool["type"] for tool in model.requests[0].body["tools"]}
    assert (kinds["apply_patch"], "edit" in kinds) == ("custom", False)
    sent, result = model.requests[1].body["input"][1:3]
    assert (sent["input"], result["type"]) == (PATCH, "custom_tool_call_output")
    run_turn(model=OPUS, resume=turn.session.id)
    assert {"edit", "apply_patch"} & set(model.requests[-1].tool_names) == {"edit"}


def test_a_patch_that_the_limit_cut_is_not_applied(workspace, model, run_turn):
    model.script(Reply(tool_calls=[ToolCall("apply_patch", PATCH[:-15])], cut=True))
    assert "cut off" in run_turn(model=GPT).results[0].text
    assert not (workspace.path / "new.txt").exists()


@pytest.mark.parametrize(
    ("name", "options", "lifetime"),
    [
        (OPUS, {}, None),
        (OPUS, {"settings": {"network.expected_pause_secs": 30}}, None),
        (OPUS, {"settings": {"network.expected_pause_secs": 600}}, "1h"),
        (OPUS, {"user": ScriptedUser()}, "1h"),
        ("openrouter/anthropic/claude-opus-5", {"user": ScriptedUser()}, "1h"),
        ("qwen/qwen3.8-max", {"user": ScriptedUser()}, None),
    ],
)
def test_the_caches_lifetime_follows_the_likely_pause(name, options, lifetime, model, run_turn):
    run_turn(model=name, **options)
    assert model.requests[0].body["messages"][-1]["content"][-1]["cache_control"].get("ttl") == lifetime


def test_one_long_pause_teaches_a_session_and_the_long_cache_is_billed_as_such(model, run_turn, monkeypatch):
    now = [1.8e9]
    monkeypatch.setattr("time.time", lambda: now[0])
    model.cache = PromptCache(lambda: now[0])

    class TenMinutesPass:
        @hookimpl
        def luxe_after_turn(self):
            now[0] += 600

    first, second, third = run_turn("One", "Two", "Three", model=OPUS, plugins=[TenMinutesPass()]).of(Spent)
    assert (second.usage.cache_read, third.usage.cache_read) == (0, second.usage.cache_write)
    assert first.cost == pytest.approx((first.usage.cache_write * 6.25 + 250) / 1e6)
    assert second.cost == pytest.approx((second.usage.cache_write * 10 + 250) / 1e6)


def test_claudes_summary_is_written_from_the_cache(model, run_turn):
    model.cache = PromptCache()
    words = " ".join(map(str, range(4000)))
    model.script(Reply(words, reasoning="Hm."), words, "Three.", "A summary.")
    turn = run_turn("One", "Two", "Three", "/compact", model=OPUS)
    *_, before, summary = turn.of(Spent)
    assert len(turn.of(Compacted)) == 1
    assert (summary.usage.cache_read, summary.usage.cache_write) == (before.usage.total - before.usage.output, 0)


def test_a_call_in_place_of_claudes_summary_is_not_run(workspace, model, run_turn):
    words = " ".join(map(str, range(4000)))
    model.script(words, words, call("write", path="wrong.txt", content=""), "A summary.")
    turn = run_turn("One", "Two", "/compact", model=OPUS)
    assert (len(turn.of(Compacted)), turn.results, model.requests[-1].allows_tools) == (1, [], False)


@pytest.mark.parametrize(("before_price_rises", "compactions"), [(True, 1), (False, 0)])
def test_the_context_is_compacted_before_its_price_doubles(workspace, model, run_turn, before_price_rises, compactions):
    workspace.config(compaction={"before_price_rises": before_price_rises})
    model.script(Reply(" ".join(map(str, range(9000))), input_tokens=240_000))
    assert len(run_turn("One", "Two", model=GPT).of(Compacted)) == compactions


@pytest.mark.parametrize(
    ("size", "is_noise", "sent"), [((1280, 8570), False, (299, 2000)), ((1300, 1200), True, (1300, 1200))]
)
def test_a_large_screenshot_is_scaled_to_fit(workspace, use_tool, size, is_noise, sent):
    pixels = size[0] * size[1] * 3
    Image.frombytes("RGB", size, os.urandom(pixels) if is_noise else bytes(pixels)).save(workspace.path / "shot.png")
    (image,) = use_tool("read", path="shot.png").images
    assert (Image.open(io.BytesIO(base64.b64decode(image.data))).size, image.is_too_heavy) == (sent, False)


def test_without_scaling_a_heavy_image_is_refused_and_never_stored(workspace, use_tool):
    workspace.config(plugins={"disabled": ["quirks"]})
    workspace.write("shot.png", b"\x89PNG\r\n" + bytes(4_500_000))
    result = use_tool("read", path="shot.png")
    assert (result.images, "Scale it down" in result.text) == ((), True)


@pytest.mark.parametrize(
    ("name", "by_budget", "thinking"),
    [
        ("anthropic/an-alias", False, "adaptive"),
        ("anthropic/claude-haiku-4-5", False, "adaptive"),
        (OPUS, True, "enabled"),
    ],
)
def test_the_user_can_say_how_a_model_is_asked_to_think(name, by_budget, thinking, workspace, model, run_turn):
    workspace.models(models={name: {"default_thinking": "high", "options": {"thinking_budget": by_budget}}})
    run_turn(model=name)
    assert model.requests[0].body["thinking"]["type"] == thinking


@pytest.mark.parametrize(("version", "cache"), [("4-20250514", "marked"), ("4-5-20250929", "timed")])
async def test_older_claudes_on_bedrock_are_sent_no_lifetime(version, cache):
    async with App() as app:
        assert app.models.find(f"bedrock/us.anthropic.claude-sonnet-{version}-v1:0").cache == cache


def test_a_refused_cache_lifetime_is_left_out_from_then_on(model, run_turn):
    model.script(Failure(400, "system.0.cache_control.ephemeral.ttl: Extra inputs are not permitted"))
    assert run_turn("One", "Two", model=OPUS, user=ScriptedUser()).end.text == "Done."
    assert [b'"ttl"' in request.raw for request in model.requests] == [True, False, False]


def test_a_service_that_counts_no_tokens_is_not_taken_to_be_free(workspace, model, run_turn):
    workspace.models(models={"lab/m": {"cost": {"input": 1, "output": 1}}})
    model.script(Raw('data: {"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}\n\n'))
    (spent,) = run_turn(model="lab/m").of(Spent)
    assert spent.cost == pytest.approx(len(model.requests[0].raw) / 4 / 1e6, rel=0.25)
