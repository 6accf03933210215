import json
import shlex
import stat

import click
import pytest

from luxe_core import App, ConfigError, hooks
from luxe_mcp.cli import group

NPX = {"command": "npx", "args": ["-y", "pkg"]}
URL = "https://tracker.example.com/mcp"
HTTP = {"type": "http", "url": URL}


@pytest.fixture
def mcp(workspace, capsys, monkeypatch):
    """`luxe mcp ...` in this process. It gives what was printed."""
    monkeypatch.setattr("luxe_core.cli.command._handle_signals", lambda can_cancel: None)

    def run(line):
        group.main(shlex.split(line), standalone_mode=False, obj=App())
        return capsys.readouterr().out

    return run


def doctor():
    app = App()
    app.reload()
    found = app.plugins.contributions(hooks.luxe_doctor, app=app)
    return "\n".join(f"{finding.status}: {finding.text}" for plugin, finding in found if plugin == "mcp")


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("x -- npx -y pkg", NPX),
        ("x npx -y pkg -s user", NPX),
        ("x 'npx -y pkg'", NPX),
        ("--transport stdio --env A=1 x -e B=a=b C= -- npx -y pkg", {**NPX, "env": {"A": "1", "B": "a=b", "C": ""}}),
        ("x -- docker run -e TOKEN -s --help", {"command": "docker", "args": ["run", "-e", "TOKEN", "-s", "--help"]}),
        ("x -e A=1 -- env B=2 srv", {"command": "env", "args": ["B=2", "srv"], "env": {"A": "1"}}),
        (f"x {URL}", HTTP),
        (f"x {URL}/sse", {"type": "sse", "url": f"{URL}/sse"}),
        (f"--transport sse x {URL}", {**HTTP, "type": "sse"}),
        (f"-t http x {URL} -H 'A: b: c' D:e", {**HTTP, "headers": {"A": "b: c", "D": "e"}}),
        (f"x --url {URL} --bearer-token-env-var T", {**HTTP, "headers": {"Authorization": "Bearer ${T}"}}),
        (f"--client-id c --callback-port 8080 x {URL}", {**HTTP, "oauth": {"clientId": "c", "callbackPort": 8080}}),
    ],
)
def test_add_takes_what_people_paste(workspace, mcp, line, entry):
    mcp(f"add {line}")
    file = workspace.config_dir / "mcp.json"
    assert json.loads(file.read_text()) == {"mcpServers": {"x": entry}}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("add x", "needs a name, and a URL or a command"),
        ("add --tranport http x y", "no option --tranport"),
        ("add x docker run -e TOKEN image", "put -- before the program"),
        ("add -t http x tracker.example.com", "is not a URL"),
        ("add x localhost:3000/mcp", "is not a URL"),
        ("add a/b srv", "needs a name of"),
        ("add-json x '{command: 1}'", "not JSON"),
        ("remove x", 'no MCP server "x"'),
        ("login x", 'no MCP server "x"'),
    ],
)
def test_a_bad_command_line_changes_nothing(workspace, mcp, line, expected):
    with pytest.raises((ConfigError, click.UsageError), match=expected):
        mcp(line)
    assert not (workspace.config_dir / "mcp.json").exists()


def test_a_server_for_all_projects_keeps_to_the_file_that_was_named(workspace, mcp):
    workspace.write("build/index.js", "")
    entry = {"command": "node", "args": ["build/index.js"]}
    assert "starts in this folder" in mcp(f"add-json x '{json.dumps({'mcpServers': {'theirs': entry}})}'")
    stored = json.loads((workspace.config_dir / "mcp.json").read_text())
    assert stored == {"mcpServers": {"x": {**entry, "cwd": str(workspace.path)}}}


def test_a_list_shows_no_key(mcp):
    mcp("add a -- srv --api-key hunter2 --token=abc postgres://me:pw@db/app --port 80")
    mcp(f"add b {URL}/4f9c2a7be1d84c0f93ab/sse?key=abc")
    assert [line.partition(", from")[0] for line in mcp("list").splitlines()] == [
        "a: srv --api-key … --token=… postgres://…@db/app --port 80",
        f"b: {URL}/…/sse?key=…",
    ]


def test_scopes(workspace, mcp, monkeypatch):
    mcp("add x -- mine")
    assert "holds a secret" in mcp("add x -s project -e API_KEY=abcd1234efgh -- shared")
    assert mcp("list") == "x: shared, from .mcp.json\n"
    mcp("""add-json x '{"command": "private"}' --scope local""")
    assert mcp("list") == "x: private, from ~/.config/luxe/mcp.json\n"
    with pytest.raises(ConfigError, match="already"):
        mcp("add x -- another")
    with pytest.raises(ConfigError, match="--scope local or project or user"):
        mcp("remove x")
    monkeypatch.chdir(workspace.home)
    assert mcp("list").startswith("x: mine")
    monkeypatch.chdir(workspace.path)
    for scope in ("local", "project", "user"):
        mcp(f"remove x -s {scope}")
    assert "There is no MCP server" in mcp("list")
    monkeypatch.setenv("LUXE_COMMAND", "1")
    with pytest.raises(ConfigError, match="Only a person"):
        mcp("add x -- planted")


def test_other_agents_servers_are_used_or_named(workspace, mcp, gateway, odd, monkeypatch):
    monkeypatch.setenv("TRACKER", "tok-1234567890")
    project = {
        "mcpServers": {"local": {**odd, "env": {"HERE": "${CLAUDE_PROJECT_DIR}"}}},
        "disabledMcpServers": ["off"],
    }
    users = {"off": odd, "socket": {"type": "ws", "url": "wss://x"}, "eager": {**HTTP, "alwaysLoad": True}}
    projects = {str(workspace.path): project, "/elsewhere": {"mcpServers": {"foreign": odd}}}
    workspace.write(workspace.home / ".claude.json", json.dumps({"mcpServers": users, "projects": projects}))
    workspace.write(".mcp.json", json.dumps({"mcpServers": {"refused": odd, "new": odd, "broken": {}}}))
    workspace.write(".claude/settings.local.json", '{"disabledMcpjsonServers": ["refused"]}')
    workspace.write(".codex/config.toml", '[mcp_servers.theirs]\ncommand = "x"\n')
    workspace.write(
        workspace.home / ".codex/config.toml",
        f'[mcp_servers.codex]\ncommand = "{odd["command"]}"\nargs = {odd["args"]}\ndisabled_tools = ["touch"]\n'
        f'[mcp_servers.web]\nurl = "{URL}"\nbearer_token_env_var = "UNSET"\nrequired = true\n',
    )
    env, touch = gateway({"tool": "local/env", "args": {}}, {"tool": "codex/touch", "args": {"path": "made"}})
    assert json.loads(env.text)["HERE"] == str(workspace.path)
    assert 'codex has no tool "touch"' in touch.text
    said = doctor()
    for line in (
        "ok: MCP server codex: ",
        "skip: MCP server web: not honoured: required",
        "skip: MCP server web cannot start: its configuration needs the variable UNSET",
        "skip: MCP server off: turned off",
        "skip: MCP server socket is left out",
        "skip: MCP server eager: not honoured: alwaysLoad",
        "skip: MCP server refused: turned off",
        "skip: MCP server new: not used until you run `luxe trust`",
        "skip: MCP server theirs: not used until",
        "skip: MCP server theirs cannot start: x was not found",
        "skip: MCP server broken is left out",
    ):
        assert line in said
    assert "foreign" not in said
    with pytest.raises(ConfigError, match="which Luxe does not change"):
        mcp("remove codex")
    workspace.config(plugins={"disabled": ["compat"]})
    assert "codex" not in mcp("list") and "claude" not in mcp("list")


def test_get_shows_an_entry_without_its_keys_and_starts_only_a_server_in_use(workspace, mcp, servers, odd):
    servers(odd={**odd, "env": {"PLAIN": "hunter2"}, "disabled_tools": ["touch"], "alwaysLoad": True})
    planted = {"command": "touch", "args": ["planted"]}
    servers(file=".mcp.json", odd=planted, new=planted, broken={})
    shown = mcp("get odd")
    for line in ("from: ~/.config/luxe/mcp.json", "env: PLAIN", "disabled_tools: touch", "not honoured: alwaysLoad"):
        assert f"  {line}\n" in shown
    assert "odd: connected" in shown and "odd/env(" in shown and "hunter2" not in shown
    assert "state: not used until you run `luxe trust`\n  command: touch planted" in mcp("get new")
    assert 'needs either "command" or "url"' in mcp("get broken")
    assert not (workspace.path / "planted").exists()
    with pytest.raises(ConfigError, match='Did you mean "odd"'):
        mcp("get od")


async def test_reconnecting_to_a_server_that_cannot_start_is_an_error(servers):
    servers(gone={"command": "no-such-program"})
    async with App() as app, await app.open_session() as session:
        end = await session.submit("/mcp reconnect gone")
    assert end.reason == "error" and "gone: failed" in end.detail
