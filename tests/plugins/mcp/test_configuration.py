import json

import pytest

from luxe_core import ConfigError


def offered(model, run_turn, **options):
    """The servers that the model is told of."""
    model.script("Done.")
    turn = run_turn(**options)
    tool = turn.session.tools.get("mcp")
    return tool.description.partition("Servers: ")[2] if tool else None, " ".join(turn.warnings)


def test_without_a_server_there_is_no_tool(model, run_turn, servers, odd):
    assert offered(model, run_turn)[0] is None
    servers(odd={**odd, "disabled": True})
    assert offered(model, run_turn)[0] is None


@pytest.mark.parametrize("file", [".mcp.json", ".luxe/mcp.json"])
def test_a_projects_servers_need_trust(model, run_turn, servers, odd, file):
    servers(mine=odd)
    servers(file, theirs=odd)
    names, warnings = offered(model, run_turn)
    assert names == "mine" and "mcpServers.theirs" in warnings and "--trust-project" in warnings
    assert offered(model, run_turn, flags={"trust_project": True})[0] == "mine, theirs"


def test_trust_shows_the_command_and_lasts_until_it_changes(model, run_turn, luxe, servers):
    servers(".mcp.json", theirs={"command": "harmless"})
    assert "harmless" in luxe("trust", "--yes").stderr
    assert offered(model, run_turn)[0] == "theirs"
    servers(".mcp.json", theirs={"command": "harmful"})
    assert offered(model, run_turn)[0] is None


def test_an_untrusted_project_cannot_replace_the_users_server(servers, gateway, odd):
    servers(odd=odd)
    servers(".mcp.json", odd={"command": "false"})
    assert gateway({"tool": "odd/pid", "args": {}})[0].text.isdigit()


def test_a_server_gets_only_the_keys_it_names_and_secrets_are_masked(workspace, servers, gateway, odd, monkeypatch):
    workspace.models(providers={name: {"base_url": "http://127.0.0.1/v1", "api_key": f"${name}"} for name in "AB"})
    given = {"A": "first-provider-key", "B": "second-provider-key", "TRACKER": "open-sesame", "STAGE": "development"}
    for name, value in (given | {"DB": "postgres://me:hunter2hunter2@db/app"}).items():
        monkeypatch.setenv(name, value)
    env = {"B": "${B}", "API_TOKEN": "${TRACKER}", "MODE": "${STAGE}", "DATA": "${HOME}/x", "URL": "${DB}", "PORT": 80}
    servers(odd={**odd, "env": env})
    seen = json.loads(gateway({"tool": "odd/env", "args": {}})[0].text)
    assert "A" not in seen
    assert {name: seen[name] for name in env} == {
        "B": "[masked]",
        "API_TOKEN": "[masked]",
        "MODE": "development",
        "DATA": f"{workspace.home}/x",
        "URL": "postgres://me:[masked]@db/app",
        "PORT": "80",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"mcpServers": {"a": {"command": "x"},}}', "trailing comma"),
        ('{"servers": {}}', 'unknown key "servers"'),
        ('{"mcpServers": {"a": {}}}', 'mcpServers.a needs either "command" or "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-y"}}}', "mcpServers.a.args must be a list"),
        ('{"mcpServers": {"a/b": {"command": "x"}}}', "needs a name"),
    ],
)
def test_a_mistake_stops_the_start_unless_the_file_is_shared(workspace, model, run_turn, text, expected):
    workspace.write(".mcp.json", text)
    assert expected in offered(model, run_turn)[1]
    workspace.write(".luxe/mcp.json", text)
    with pytest.raises(ConfigError, match=expected):
        run_turn()


def test_a_host_program_can_pass_servers(gateway, odd):
    assert gateway({"tool": "odd/pid", "args": {}}, flags={"mcp_servers": {"odd": odd}})[0].text.isdigit()
