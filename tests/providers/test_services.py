"""The hosted services that Luxe knows by name, each stood in for by the scripted server."""

import json
import re

import pytest

from luxe_core import ConfigError, Endpoint, Price, UserMessage
from luxe_testkit import Failure, Reply, ToolCall, call

# Name: key variable, host, and the path of a request.
SERVICES = {
    "anthropic": ("ANTHROPIC_API_KEY", "api.anthropic.com", "/messages"),
    "openai": ("OPENAI_API_KEY", "api.openai.com", "/responses"),
    "google": ("GEMINI_API_KEY", "generativelanguage.googleapis.com", ":streamGenerateContent"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter.ai", "/chat/completions"),
    "deepseek": ("DEEPSEEK_API_KEY", "api.deepseek.com", "/chat/completions"),
    "groq": ("GROQ_API_KEY", "api.groq.com", "/chat/completions"),
    "mistral": ("MISTRAL_API_KEY", "api.mistral.ai", "/chat/completions"),
    "xai": ("XAI_API_KEY", "api.x.ai", "/responses"),
    "together": ("TOGETHER_API_KEY", "api.together.ai", "/chat/completions"),
    "fireworks": ("FIREWORKS_API_KEY", "api.fireworks.ai", "/chat/completions"),
    "cerebras": ("CEREBRAS_API_KEY", "api.cerebras.ai", "/chat/completions"),
    "zai": ("ZAI_API_KEY", "api.z.ai", "/chat/completions"),
    "zai-coding": ("ZAI_API_KEY", "api.z.ai", "/chat/completions"),
    "kimi": ("MOONSHOT_API_KEY", "api.moonshot.ai", "/chat/completions"),
    "qwen": ("DASHSCOPE_API_KEY", "dashscope-intl.aliyuncs.com", "/chat/completions"),
    "minimax": ("MINIMAX_API_KEY", "api.minimax.io", "/messages"),
}


@pytest.fixture
def redirect(workspace, model, start_app):
    """Send every known service's requests to the scripted model, which answers "Hi." unless it has a script."""
    workspace.models(providers={name: {"base_url": f"{model.url}/v1"} for name in SERVICES})
    model.reply = lambda request: "Hi."


@pytest.fixture
def first_body(redirect, open_talk, model):
    async def first_body(name, **options):
        await (await open_talk(name, **options))()
        return model.requests[0].body

    return first_body


async def test_each_service_has_its_own_address_and_names_its_key(start_app):
    app = await start_app()
    for name, (variable, host, _) in SERVICES.items():
        assert app.models.endpoints[name].base_url.startswith(f"https://{host}/")
        with pytest.raises(ConfigError, match=f"set {variable}"):
            await app.models.unlock(name)


@pytest.mark.parametrize("name", SERVICES)
async def test_the_usual_key_variable_is_enough(name, redirect, open_talk, model, monkeypatch):
    variable, _, path = SERVICES[name]
    monkeypatch.setenv(variable, "the-usual-key")
    assert (await (await open_talk(name))()).text == "Hi."
    assert model.requests[0].path.endswith(path)
    assert sum(value.endswith("the-usual-key") for value in model.requests[0].headers.values()) == 1


@pytest.mark.parametrize(
    ("name", "key", "address", "suffix", "path", "header"),
    [
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "/", "/openai/v1/responses", "api-key"),
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "/openai", "/openai/v1/responses", "api-key"),
        ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "/v1/messages", "x-api-key"),
        ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "/v1/responses", "authorization"),
        ("google", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "", "/v1beta/models/m:", "x-goog-api-key"),
    ],
)
async def test_the_usual_address_variables_are_followed(
    name, key, address, suffix, path, header, open_talk, model, monkeypatch
):
    monkeypatch.setenv(key, "the-usual-key")
    monkeypatch.setenv(address, model.url + suffix)
    model.script("Hi.")
    await (await open_talk(name))()
    assert model.requests[0].path.startswith(path)
    assert model.requests[0].headers[header].endswith("the-usual-key")


async def test_azure_without_its_endpoint_says_what_to_set(open_talk, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "the-usual-key")
    end = await (await open_talk("azure"))()
    assert end.exit_code == 2
    assert "AZURE_OPENAI_ENDPOINT" in end.detail


def adaptive(effort):
    return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}


def gemini(thoughts=True, **amount):
    return {"generationConfig": {"thinkingConfig": {**amount, "includeThoughts": thoughts}}}


@pytest.mark.parametrize(
    ("name", "level", "fields"),
    [
        ("anthropic/claude-opus-5", None, {}),
        ("anthropic/claude-opus-5", "xhigh", adaptive("xhigh")),
        ("anthropic/claude-opus-5", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-opus-5-5", "off", adaptive("low")),
        ("anthropic/claude-sonnet-5-5", "off", {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-sonnet-4-6", "max", adaptive("max")),
        ("anthropic/claude-novel-9", "minimal", adaptive("low")),
        ("anthropic/claude-haiku-4-5-20251001", "low", {"thinking": {"type": "enabled", "budget_tokens": 4096}}),
        ("anthropic/claude-opus-4-5", "xhigh", {"thinking": {"type": "enabled", "budget_tokens": 24_000}}),
        ("google/gemini-2.5-flash", "off", gemini(False, thinkingBudget=0)),
        ("google/gemini-3.5-flash", "medium", gemini(thinkingLevel="MEDIUM")),
        ("google/gemini-3.5-flash", "off", gemini(thinkingLevel="MINIMAL")),
        ("openai/gpt-5.6", "high", {"reasoning": {"effort": "high", "summary": "auto"}}),
        ("openai/gpt-5.6", "off", {"reasoning": {"effort": "none"}}),
        ("openrouter/a/b", "low", {"reasoning": {"effort": "low"}}),
        ("deepseek/m", "xhigh", {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        ("deepseek/m", "off", {"thinking": {"type": "disabled"}}),
        ("together/m", "off", {"reasoning": {"enabled": False}}),
        ("groq/m", "medium", {"reasoning_effort": "medium"}),
    ],
)
async def test_each_model_is_asked_to_think_in_its_own_way(name, level, fields, first_body):
    body = await first_body(name, thinking=level)
    assert {key: value for key, value in body.items() if re.search("think|reason|[_n][cC]onfig", key)} == fields


async def test_a_short_side_reply_leaves_no_room_for_a_thinking_budget(redirect, open_talk, model):
    talk = await open_talk("anthropic/claude-haiku-4-5", thinking="high")
    await talk.session.complete([UserMessage("Sum up.")], max_tokens=1000)
    assert (model.requests[0].body["max_tokens"], model.requests[0].body["thinking"]) == (1000, {"type": "disabled"})


@pytest.mark.parametrize(
    ("name", "field"),
    [("deepseek", "max_tokens"), ("groq", "max_completion_tokens"), ("openai", "max_output_tokens")],
)
async def test_the_output_limit_goes_in_the_field_that_the_service_reads(name, field, first_body, workspace):
    workspace.models(models={f"{name}/m": {"max_tokens": 999}})
    assert [key for key, value in (await first_body(name)).items() if value == 999] == [field]


async def test_openai_gets_one_cache_key_for_a_session_and_stores_nothing(redirect, open_talk, model):
    model.script(call("read"))
    await (talk := await open_talk("openai"))()
    assert [(it.body["prompt_cache_key"], it.body["store"]) for it in model.requests] == [(talk.session.id, False)] * 2


def breakpoints(request):
    return [index for index, message in enumerate(request.body["messages"]) if "cache_control" in json.dumps(message)]


async def test_claude_caches_the_prompt_and_the_ends_of_this_request_and_the_last(redirect, open_talk, model):
    model.script(call("read"), Reply(tool_calls=[ToolCall("read", {"path": str(number)}) for number in range(30)]))
    await (await open_talk("anthropic"))()
    assert [breakpoints(request) for request in model.requests] == [[0], [0, 2], [2, 4]]
    last = model.requests[-1].body
    assert last["system"][-1]["cache_control"] == last["messages"][-1]["content"][-1]["cache_control"]


@pytest.mark.parametrize(("name", "marked"), [("anthropic/claude-opus-5", [0, 3]), ("openai/gpt-5.6", [])])
async def test_openrouter_gets_breakpoints_for_claude_alone(name, marked, redirect, open_talk, model):
    model.script(call("read"))
    await (await open_talk(f"openrouter/{name}"))()
    assert breakpoints(model.requests[1]) == marked
    assert model.requests[1].extends(model.requests[0])


async def test_another_models_calls_are_made_fit_for_mistral_and_deepseek(redirect, open_talk, model):
    model.script(call("read"))
    talk = await open_talk("anthropic")
    for name in ("anthropic/m", "mistral/m", "deepseek/m"):
        talk.session.selection.choose(name)
        await talk()
    mistral, deepseek = (request.body for request in model.requests[-2:])
    assert re.fullmatch("[a-zA-Z0-9]{9}", mistral["messages"][3]["tool_call_id"])
    assert "stream_options" not in mistral
    assert deepseek["messages"][2]["reasoning_content"] == ""


@pytest.mark.parametrize(("name", "has_ids"), [("gemini-2.5-pro", False), ("gemini-3.5-flash", True)])
async def test_only_newer_gemini_gets_ids_on_its_calls(name, has_ids, redirect, open_talk, model):
    model.script(call("read"))
    await (await open_talk(f"google/{name}"))()
    _, (sent,), (result,) = (content["parts"] for content in model.requests[1].body["contents"])
    assert ("id" in sent["functionCall"], "id" in result["functionResponse"]) == (has_ids, has_ids)


async def test_older_gemini_gets_a_tools_image_beside_its_result(redirect, open_talk, model):
    model.script(call("read", path="a.png"))
    await (await open_talk("google/gemini-2.5-pro"))()
    assert [list(part) for part in model.requests[1].body["contents"][-1]["parts"]] == [
        ["functionResponse"],
        ["inlineData"],
    ]


@pytest.mark.parametrize(
    ("protocol", "refusal", "text", "sent"),
    [
        ("chat", "Unknown parameter: 'stream_options'.", "stream_options", False),
        ("chat", "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_completion_tokens", True),
        ("chat", "The `reasoning_content` in the thinking mode must be passed back.", "reasoning_content", True),
        ("responses", "Your organization must be verified to generate reasoning summaries.", '"summary"', False),
        ("responses", "Encrypted content is not supported with this model.", "encrypted_content", False),
    ],
)
async def test_a_quirk_is_learnt_from_one_refusal(protocol, refusal, text, sent, open_talk, model, workspace):
    workspace.models(models={f"{protocol}/m": {"max_tokens": 999}})
    model.script(call("read"), Failure(400, refusal), call("read", path="b"), "Done.")
    assert (await (await open_talk(protocol, thinking="high"))()).text == "Done."
    assert [text.encode() in request.raw for request in model.requests[1:]] == [not sent, sent, sent]


@pytest.mark.parametrize("options", [{"thinking_style": "mine"}, {"body": "temperature=0"}])
async def test_a_bad_option_is_named(options, open_talk, workspace):
    workspace.models(models={"chat/m": {"options": options}})
    end = await (await open_talk("chat"))()
    assert end.exit_code == 2
    assert f"options.{next(iter(options))} must be" in end.detail


@pytest.fixture
def listed(start_app):
    async def listed(name):
        app = await start_app()
        endpoint = await app.models.unlock(name)
        found = await app.providers[endpoint.api].models(app, name, endpoint)
        return [(model.name, model.context_window, model.max_tokens, model.cost) for model in found]

    return listed


@pytest.mark.parametrize("wrap", [lambda entries: {"data": entries}, list])
async def test_an_openai_style_list_gives_windows_and_prices_of_chat_models(wrap, listed, model):
    pricing = {"prompt": "0.000001", "completion": "0.000002", "input_cache_read": "0"}
    model.routes["/v1/models"] = wrap(
        [
            {"id": "a/b:free", "context_length": 1000, "pricing": pricing},
            {"id": "auto", "max_model_len": 2000, "pricing": {"prompt": "-1", "completion": "-1"}},
            {"id": "text-embedding-3-small"},
        ]
    )
    assert await listed("chat") == [("chat/a/b:free", 1000, None, Price(1, 2, 0)), ("chat/auto", 2000, None, None)]


async def test_anthropics_list_is_read_to_its_last_page(listed, model):
    pages = {
        None: {"data": [{"id": "a", "max_input_tokens": 1000, "max_tokens": 100}], "has_more": True, "last_id": "a"},
        "a": {"data": [{"id": "b", "max_input_tokens": 0}], "has_more": False, "last_id": "b"},
    }
    model.routes["/v1/models"] = lambda request: pages[request.query.get("after_id")]
    assert await listed("messages") == [("messages/a", 1000, 100, None), ("messages/b", None, None, None)]
    assert model.lookups[0].headers["anthropic-version"] == "2023-06-01"


async def test_geminis_list_is_read_to_its_last_page(listed, model):
    chats = {"supportedGenerationMethods": ["generateContent"], "inputTokenLimit": 1000, "outputTokenLimit": 100}
    pages = {
        None: {"models": [{"name": "models/e", "supportedGenerationMethods": ["embedContent"]}], "nextPageToken": "a+"},
        "a+": {"models": [{"name": "models/b", **chats}]},
    }
    model.routes["/v1/models"] = lambda request: pages[request.query.get("pageToken")]
    assert await listed("gemini") == [("gemini/b", 1000, 100, None)]


@pytest.mark.parametrize(("name", "header"), [("openrouter", "x-session-id"), ("fireworks", "x-session-affinity")])
async def test_a_session_sticks_to_the_server_that_has_its_cache(name, header, redirect, open_talk, model):
    await (talk := await open_talk(name))()
    assert model.requests[0].headers[header] == talk.session.id


async def test_a_gateways_token_is_sent_as_a_bearer_and_masked(open_talk, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "the-gateway-token")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    model.script("Hi.")
    await (await open_talk("anthropic"))("Is the-gateway-token right?")
    (request,) = model.requests
    assert (request.headers["authorization"], "x-api-key" in request.headers) == ("Bearer the-gateway-token", False)
    assert "the-gateway-token" not in request.text


async def test_options_add_to_a_known_services_own(workspace, start_app):
    workspace.models(providers={"deepseek": {"options": {"body": {"temperature": 0}}}})
    assert (await start_app()).models.endpoints["deepseek"].options["thinking_style"] == "deepseek"


@pytest.mark.parametrize(
    ("pasted", "path", "url"),
    [
        ("http://h/v1/chat/completions", "/chat/completions", "http://h/v1/chat/completions"),
        ("http://h/d/?api-version=1", "/responses", "http://h/d/responses?api-version=1"),
        ("http://h/v1?team=a", "/models/m?alt=sse", "http://h/v1/models/m?alt=sse&team=a"),
    ],
)
def test_an_address_may_be_pasted_with_its_path_or_a_query(pasted, path, url):
    assert Endpoint(base_url=pasted).url(path) == url


async def test_a_header_may_put_bearer_before_a_variable(open_talk, model, workspace, monkeypatch):
    monkeypatch.setenv("GATEWAY_PASS", "made-up-gateway-pass")
    service = {"base_url": f"{model.url}/v1/chat/completions", "headers": {"Authorization": "Bearer ${GATEWAY_PASS}"}}
    workspace.models(providers={"gateway": service})
    model.script("Hi.")
    await (talk := await open_talk("gateway"))()
    sent = model.requests[0]
    assert (sent.path, sent.headers["authorization"]) == ("/v1/chat/completions", "Bearer made-up-gateway-pass")
    assert "made-up" not in talk.session.app.mask("made-up-gateway-pass")
