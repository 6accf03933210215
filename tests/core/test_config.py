import json

import pytest

from luxe_core import AgentSettings, App, ConfigError, Mode, NetworkSettings, Notice, SlashCommand, hookimpl, tool
from luxe_core.spec.core_settings import ToolSettings


def load(**flags):
    app = App(**flags)
    app.reload()
    app.warn_of_distrust()
    return app


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_file_as_people_save_it(workspace, encoding):
    workspace.config()
    text = '\r\n{\r\n"agent": {"max_tool_iterations": 7, "on_ask": "Deny"}\r\n}\r\n\r\n'
    (workspace.config_dir / "config.json").write_bytes(text.encode(encoding))
    settings = load().settings(AgentSettings)
    assert (settings.max_tool_iterations, settings.on_ask) == (7, "deny")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("config.json", '{\n"agent": {"remember_model": true,}\n}', "line 2: JSON allows no trailing comma"),
        ("config.json", '{\n// mine\n"agent": {}}', "line 2: JSON has no comments"),
        ("config.json", "{'agent': 1}", "line 1: not valid JSON"),
        ("config.json", '{"agent', "Unterminated string starting at column 2"),
        ("config.json", '{"agent": "caf\xe9"}', "line 1: this is not UTF-8"),
        ("config.json", "[]", "must hold a JSON object"),
        ("config.json", '{"agent": {}, "agent": {}}', '"agent" appears twice'),
        ("config.json", '{"agent": 3}', '"agent" must be an object'),
        ("config.json", '{"agent": {"remember_model": "nope"}}', "agent.remember_model must be true or false"),
        ("config.json", '{"agent": {"max_tool_iterations": -1}}', "agent.max_tool_iterations"),
        ("config.json", '{"agent": {"on_ask": "maybe"}}', 'agent.on_ask must be "allow" or "deny"'),
        ("config.json", '{"tools": {"disabled": "debug"}}', "tools.disabled must be a list"),
        ("models.json", '{"providers": {"lab": {}}}', "providers.lab.base_url"),
        ("models.json", '{"providers": []}', "providers must be an object"),
        ("models.json", '{"models": {"a/b": {"context_window": "big"}}}', "models.a/b.context_window must be"),
        ("models.json", '{"models": {"a/b": {"cost": {"input": 1}}}}', "models.a/b.cost.output is required"),
    ],
)
def test_a_broken_file_is_named_with_the_place_and_the_fix(workspace, name, text, said):
    workspace.config()
    (workspace.config_dir / name).write_bytes(text.encode("latin-1"))
    with pytest.raises(ConfigError) as raised:
        load()
    assert str(workspace.config_dir / name) in str(raised.value)
    assert said in str(raised.value)


def test_a_broken_file_exits_2(workspace, luxe):
    workspace.write(".luxe/config.json", "{")
    done = luxe("--headless", "-p", "Hi")
    assert done.returncode == 2
    assert ".luxe/config.json, line 1" in done.stderr


def test_an_unknown_key_is_warned_of_with_the_nearest(workspace):
    workspace.config(agent={"max_tool_iteration": 3}, tool={})
    first, second = load().warnings
    assert 'Did you mean "agent.max_tool_iterations"' in first
    assert 'Did you mean "tools"' in second


def test_an_untrusted_project_may_tighten(workspace):
    workspace.config(agent={"max_tool_iterations": 50}, tools={"disabled": ["grep"]})
    workspace.project_config(
        agent={"max_tool_iterations": 5, "default_mode": "approve", "on_ask": "deny"}, tools={"disabled": ["glob"]}
    )
    app = load()
    assert app.settings(AgentSettings) == AgentSettings("approve", 5, on_ask="deny")
    assert app.settings(ToolSettings).disabled == ("grep", "glob")
    assert not app.warnings


def test_loosening_needs_trust(workspace):
    workspace.config(agent={"max_tool_iterations": 5, "default_mode": "approve"})
    workspace.project_config(agent={"max_tool_iterations": 0, "default_mode": "build"}, plugins={"disabled": ["shell"]})
    app = load()
    assert (app.settings(AgentSettings), "shell" in app.plugins) == (AgentSettings("approve", 5), True)
    assert "--trust-project" in app.warnings[0]
    app = load(trust_project=True)
    assert (app.settings(AgentSettings), "shell" in app.plugins) == (AgentSettings("build", 0), False)


def test_some_things_no_project_may_set(workspace):
    workspace.project_config(agent={"on_ask": "allow", "default_mode": "Royal"}, providers={"x": {}})
    app = load(trust_project=True)
    assert app.settings(AgentSettings) == AgentSettings()
    assert len(app.warnings) == 3


def test_trust_is_remembered_until_the_setting_changes(workspace, luxe):
    workspace.project_config(network={"retries": 9})
    assert luxe("trust", input="n\n").returncode == 1
    unanswered = luxe("trust", input="")
    assert unanswered.returncode == 1
    assert "Pass --yes" in unanswered.stderr
    assert luxe("trust", "--yes", env={"LUXE_COMMAND": "an agent's"}).returncode == 2
    assert load().settings(NetworkSettings).retries == 8
    assert "network.retries: 9" in luxe("trust", input="y\n").stderr
    assert load().settings(NetworkSettings).retries == 9
    workspace.project_config(network={"retries": 10})
    assert load().settings(NetworkSettings).retries == 8
    workspace.project_config(network={"retries": 9})
    luxe("trust", "--revoke")
    assert load().settings(NetworkSettings).retries == 8


def test_the_essential_tools_cannot_be_disabled(workspace, model, run_turn):
    workspace.config(tools={"disabled": ["bash", "read", "Grep"]})
    model.script("Done.")
    run_turn()
    assert {"bash", "read", "grep"} & set(model.requests[0].tool_names) == {"bash", "read"}


def test_a_plugins_tool_and_mode_may_have_capitals_in_their_names(workspace, model, run_turn):
    class Capitals:
        @hookimpl
        def luxe_tools(self):
            return [tool(name=name)(lambda: "ran") for name in ("deployNow", "showStatus")]

        @hookimpl
        def luxe_modes(self):
            yield Mode("Audit", "Only looks", "Change nothing.")

    workspace.config(tools={"disabled": ["deployNow"]}, agent={"default_mode": "Audit"})
    model.script("Done.")
    run_turn(plugins=[Capitals()])
    assert {"deployNow", "showStatus"} & set(model.requests[0].tool_names) == {"showStatus"}
    assert "Mode: Audit." in model.requests[0].last


def test_a_plugins_slash_command_may_have_capitals_in_its_name(run_turn):
    async def deploy(session, argument):
        return f"Deployed {argument}."

    class Capitals:
        @hookimpl
        def luxe_slash_commands(self):
            yield SlashCommand("deployNow", "Deploys", deploy)

    turn = run_turn("/deployNow a", "/deploynow b", plugins=[Capitals()])
    assert [notice.text for notice in turn.of(Notice)] == ["Deployed a.", "Deployed b."]


@pytest.mark.parametrize(
    ("flags", "variables", "remembered", "chosen"),
    [
        ({"model": "scripted/flag"}, {"LUXE_MODEL": "scripted/env"}, True, "flag"),
        ({}, {"LUXE_MODEL": "scripted/org/env:7b"}, True, "org/env:7b"),
        ({}, {"LUXE_MODEL": "org/env", "LUXE_PROVIDER": "scripted"}, True, "org/env"),
        ({}, {"LUXE_PROVIDER": "scripted"}, True, "picked"),
        ({}, {}, True, "picked"),
        ({}, {}, False, "m"),
    ],
)
async def test_model_precedence(workspace, model, monkeypatch, flags, variables, remembered, chosen):
    async with App() as app:
        (await app.open_session()).selection.choose("scripted/picked", "high")
    workspace.config(agent={"remember_model": remembered})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    model.script("Done.")
    async with App(**flags) as app:
        await (await app.open_session()).send("Hi.")
    assert model.requests[0].model == chosen
    state = json.loads((workspace.home / ".local/state/luxe/state.json").read_text())
    assert (state["model"], state["thinking"]) == ("scripted/picked", "high")


@pytest.mark.parametrize("key", ["sk-literal-123", "$LAB_KEY", "!echo sk-literal-123"])
def test_a_key_is_a_literal_a_variable_or_a_command(workspace, model, run_turn, monkeypatch, key):
    monkeypatch.setenv("LAB_KEY", "sk-literal-123\n")
    workspace.models(providers={"scripted": {"base_url": f"{model.url}/v1/", "api_key": key}})
    model.script("Done.")
    run_turn("My key is sk-literal-123.")
    assert model.requests[0].headers["authorization"] == "Bearer sk-literal-123"
    assert "My key is [masked]." in model.requests[0].last
