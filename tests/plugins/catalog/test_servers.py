"""Stand-ins on ports of their own, answering as Ollama 0.24, llama.cpp and LM Studio's documentation do."""

import json
from pathlib import Path

import pytest

from luxe_core import App, Compacted, ConfigError, ProviderError, Spent
from luxe_testkit import Failure, Raw, Reply, ScriptedModel, call

CAPTURES = Path(__file__).parents[2] / "captures" / "ollama-0.24.0"
FREE = {"input": 0, "output": 0}
PROTOCOLS = {"chat": "openai-completions", "responses": "openai-responses", "messages": "anthropic-messages"}


def be_ollama(server, window=8192, capabilities=("completion", "tools"), loaded=False):
    running = [{"name": "coder:latest", "context_length": window}]
    state = {"models": running * loaded}

    def show(request):
        details = {"capabilities": capabilities, "model_info": {"llama.context_length": 131_072}}
        known = {"coder": details, "embedder": {"capabilities": ["embedding"]}}
        return known.get(request.body["model"].removesuffix(":latest"), Failure(404, "model not found"))

    server.routes |= {
        "/api/tags": {"models": [{"name": "coder:latest"}, {"name": "embedder:latest"}]},
        "/api/show": show,
        "/api/ps": state,
        "/api/generate": lambda request: state.update(models=running) or {"done_reason": "load"},
    }


def be_llamacpp(server, tools=True):
    caps = {"supports_tools": tools}
    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 12_288}, "chat_template_caps": caps}


def be_lmstudio(server):
    instance = {"id": "warm", "config": {"context_length": 20_000}}
    entries = [("llm", "warm", [instance]), ("llm", "acme/cold", []), ("embedding", "vectors", [])]
    server.routes["/api/v1/models"] = {
        "models": [
            {"type": kind, "key": key, "loaded_instances": loaded, "max_context_length": 131_072}
            for kind, key, loaded in entries
        ]
    }
    server.routes["/api/v1/models/load"] = {"status": "loaded", "load_config": {"context_length": 9000}}


def be_older_lmstudio(server):
    entry = {"id": "warm", "type": "llm", "state": "loaded", "loaded_context_length": 7000}
    server.routes["/api/v0/models"] = {"data": [entry]}


def be_llamacpp_router(server):
    server.routes["/props"] = lambda request: {
        "role": "router",
        "default_generation_settings": {"n_ctx": {"a/b:Q4": 10_000}.get(request.query.get("model"), 0)},
    }


def be_vllm(server):
    server.routes["/v1/models"] = {"data": [{"id": "big", "max_model_len": 65_536}]}


def be_garbled(server):
    server.routes |= {"/props": Raw("<html>"), "/api/tags": {"models": 3}, "/v1/models": Raw("[[]]")}


@pytest.mark.parametrize(
    ("become", "name", "window"),
    [
        (be_ollama, "coder", 8192),
        (be_llamacpp, "any", 12_288),
        (be_llamacpp_router, "a/b:Q4", 10_000),
        (be_lmstudio, "warm", 20_000),
        (be_lmstudio, "acme/cold", 9000),
        (be_older_lmstudio, "warm", 7000),
        (be_vllm, "big", 65_536),
        (be_garbled, "any", 128_000),
    ],
)
def test_the_real_window_is_learnt_under_any_name(model, run_turn, become, name, window):
    become(model)
    model.script("Hi.")
    turn = run_turn(model=f"scripted/{name}")
    assert (turn.end.reason, turn.session.model.window, turn.of(Spent)[0].cost) == ("done", window, None)


@pytest.mark.parametrize(
    ("become", "name", "is_local"),
    [(be_ollama, "coder", True), (be_llamacpp, "any", True), (be_lmstudio, "warm", True), (be_vllm, "big", False)],
)
def test_a_model_is_local_if_its_server_says_so(model, run_turn, become, name, is_local):
    become(model)
    model.script("Hi.")
    assert run_turn(model=f"scripted/{name}").session.model.is_local is is_local


@pytest.mark.parametrize(
    ("become", "provider", "entry", "is_local", "probes"),
    [
        (be_llamacpp, "scripted", {}, True, 1),
        (be_llamacpp, "scripted", {"cost": FREE}, True, 1),
        (be_vllm, "scripted", {}, False, 1),
        (be_vllm, "scripted", {"is_local": True}, True, 0),
        (be_ollama, "ollama", {}, True, 0),
        (be_lmstudio, "lmstudio", {}, True, 0),
    ],
)
async def test_a_start_with_a_known_window_asks_once_at_most(
    workspace, model, become, provider, entry, is_local, probes
):
    become(model)
    workspace.models(
        providers={provider: {"base_url": f"{model.url}/v1"}},
        models={f"{provider}/a": {"context_window": 9000, **entry}},
    )
    async with App() as app:
        session = await app.open_session(model=f"{provider}/a")
        assert ((await session.selection.prepare()).is_local, len(model.lookups)) == (is_local, probes)


async def test_the_usual_ports_need_no_configuration(workspace, monkeypatch):
    monkeypatch.delenv("LUXE_NO_DISCOVERY")
    async with App() as app:  # contacts nothing
        addresses = [app.models.endpoints[name].base_url for name in ("ollama", "lmstudio", "llamacpp")]
    assert addresses == [f"http://127.0.0.1:{port}/v1" for port in (11434, 1234, 8080)]


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("box.invalid", "http://box.invalid:11434"),
        ("[::1]", "http://[::1]:11434"),
        (" https://box.invalid/ ", "https://box.invalid"),
    ],
)
async def test_ollama_host_is_read_as_ollama_reads_it(workspace, monkeypatch, given, origin):
    monkeypatch.setenv("OLLAMA_HOST", given)
    async with App() as app:
        assert app.models.endpoints["ollama"].base_url == f"{origin}/v1"


def test_ollama_just_works_and_a_small_window_is_pointed_out(model, luxe):
    be_ollama(model, window=4096)
    model.script("Hi.")
    done = luxe("--headless", "--model", "ollama/coder", "-p", "Hi", env={"OLLAMA_HOST": f"127.0.0.1:{model.port}"})
    assert (done.returncode, done.stdout) == (0, "Hi.\n")
    assert "OLLAMA_CONTEXT_LENGTH" in done.stderr


def test_a_stopped_ollama_is_named(model, run_turn, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    model.stop()
    with pytest.raises(ProviderError, match="ollama: cannot connect"):
        run_turn(model="ollama/coder")


@pytest.mark.parametrize(
    ("become", "name", "why"),
    [
        (lambda server: be_llamacpp(server, tools=False), "any", "cannot call tools"),
        (lambda server: be_ollama(server, capabilities=["completion"]), "coder", "cannot call tools"),
        (be_ollama, "absent", "ollama pull absent"),
        (be_older_lmstudio, "cold", "in LM Studio first"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_any_request(model, run_turn, become, name, why):
    become(model)
    with pytest.raises(ConfigError, match=why):
        run_turn(model=f"scripted/{name}")
    assert not model.requests


def test_dropped_tools_are_noticed_when_models_json_gives_the_window(model, run_turn):
    be_llamacpp(model, tools=False)
    model.script(Reply("I cannot read files.", input_tokens=250))
    assert any("cannot call tools" in warning for warning in run_turn().warnings)


@pytest.mark.parametrize("answers_lookups", [True, False])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ollamas_captured_reply_to_a_cut_prompt_is_never_used(workspace, model, run_turn, protocol, answers_lookups):
    if answers_lookups:
        be_ollama(model, window=256, loaded=True)
    workspace.models(
        providers={"box": {"api": PROTOCOLS[protocol], "base_url": f"{model.url}/v1"}},
        models={"box/coder": {"context_window": 32_768}},
    )
    model.script(Raw((CAPTURES / f"{protocol}.context_overflow.response.sse").read_bytes()))
    end = run_turn("word " * 9000, model="box/coder").end
    assert (end.reason, end.text) == ("context", "")
    assert "window of 256" in end.detail


@pytest.mark.parametrize("count_after_cut", [3900, 8000])
def test_a_call_made_after_ollama_dropped_messages_is_not_run(workspace, model, run_turn, count_after_cut):
    be_ollama(model)
    workspace.write("notes.txt", "0123456789\n" * 100)
    model.script(
        Reply(tool_calls=call("read", path="notes.txt").tool_calls, input_tokens=4500),
        Reply(tool_calls=call("write", path="wrong.txt", content="").tool_calls, input_tokens=count_after_cut),
        "Summary.",
        "Done.",
    )
    turn = run_turn(model="scripted/coder")
    assert (turn.end.text, len(turn.of(Compacted))) == ("Done.", 1)
    assert not (workspace.path / "wrong.txt").exists()


def test_a_window_that_models_json_overstates_is_corrected_before_anything_is_cut(workspace, model, run_turn):
    be_ollama(model, loaded=True)
    workspace.models(models={"scripted/coder": {"context_window": 131_072}})
    model.script("Hi.")
    turn = run_turn("word " * 3000, model="scripted/coder")
    assert (turn.end.text, turn.session.model.window) == ("Hi.", 8192)


def test_a_server_that_only_counts_badly_is_left_alone(model, run_turn):
    model.script(*(Reply("Hi.", input_tokens=count) for count in (300, 256, 300)))
    assert run_turn("word " * 3000, "More.", "More.").end.reason == "done"
    assert len(model.requests) == 3
    assert len(model.lookups) <= 5  # one at the start, and one for each kind of server


def test_luxe_models_lists_every_service_and_names_those_that_fail(workspace, model, luxe):
    with ScriptedModel() as ollama, ScriptedModel() as studio, ScriptedModel() as broken:
        be_ollama(ollama, loaded=True)
        be_lmstudio(studio)
        broken.routes["/v1/models"] = Failure(401, "bad key")
        model.routes["/v1/models"] = {"data": [{"id": "gpt-4o"}, {"id": "odd\x1b[2J\x07"}]}
        addresses = {"lmstudio": studio, "broken": broken, "openai": model}
        workspace.models(providers={name: {"base_url": f"{one.url}/v1"} for name, one in addresses.items()})
        env = {"OLLAMA_HOST": ollama.url}
        done, as_json = luxe("models", env=env), luxe("models", "--json", "OLLAMA", env=env)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["ollama/coder:latest", "8,192", "unknown", "unknown", "local"] in rows
    assert ["lmstudio/warm", "20,000", "unknown", "unknown", "local"] in rows
    assert ["openai/gpt-4o", "128,000", "2.5", "10"] in rows
    assert ["scripted/gpt-4o", "unknown", "unknown", "unknown"] in rows
    assert ["*", "scripted/m", "200,000", "unknown", "unknown"] in rows
    assert not any(word in done.stdout for word in ("embedder", "vectors", "anthropic/", "\x1b", "\x07"))
    assert "broken: the key was refused" in done.stderr
    assert [entry["name"] for entry in json.loads(as_json.stdout)] == ["ollama/coder:latest"]
    assert not any(request.path == "/api/generate" for request in ollama.lookups)
