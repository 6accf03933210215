import asyncio
import json
import re
import runpy
import socket
import stat
import time
from pathlib import Path

import httpx
import pytest

from luxe_core import App, Notice
from luxe_testkit import ScriptedUser, call

WHOAMI = {"tool": "tracker/whoami", "args": {}}


@pytest.fixture
def guarded(servers, monkeypatch):
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    opened = []
    monkeypatch.setattr("luxe_mcp.oauth.Visit.open_browser", lambda visit: opened.append(visit))
    with runpy.run_path(str(Path(__file__).with_name("guarded_server.py")))["GuardedServer"]() as server:
        server.opened = opened
        servers(tracker={"type": "http", "url": server.url})
        yield server
        server.shutdown()


def visit(text):
    """Do what a browser does with the address in a text."""
    httpx.get(re.search(r"http://\S+", text)[0], follow_redirects=True, trust_env=False)


async def type_in(session, line):
    """Type a command, and visit any address that it shows."""
    loop = asyncio.get_running_loop()

    def on_event(event):
        if isinstance(event, Notice) and event.text.startswith("Sign in"):
            loop.run_in_executor(None, visit, event.text)

    stop = session.subscribe(on_event)
    end = await session.submit(line)
    stop()
    return end.text or end.detail


@pytest.fixture
def use(model):
    async def run(session, arguments):
        model.script(call("mcp", **arguments), "Done.")
        await session.send("Go.")
        return session.history.messages[-2].text

    return run


def test_a_run_asks_for_a_sign_in_and_later_runs_keep_it_fresh(
    workspace, guarded, gateway, run_turn, luxe, monkeypatch
):
    (refused,) = gateway(WHOAMI)
    assert refused.is_error and "`luxe mcp login tracker`" in refused.text
    assert "Nobody is here" in run_turn("/mcp login tracker").end.detail
    assert not guarded.opened and set(guarded.log) == {"refusal"}

    login = luxe.start("mcp", "login", "tracker", "--no-browser")
    visit(next(line for line in login.stdout if line.startswith("http")))
    assert "Signed in to tracker.\ntracker: connected, 2 tools" in login.stdout.read() and login.wait() == 0
    assert guarded.log[-3:] == ["registration", "authorization", "authorization_code"]

    file = workspace.home / ".local/state/luxe/credentials/mcp.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and json.loads(file.read_text())["version"] == 1
    assert gateway(WHOAMI)[0].text == "You are [masked]"

    guarded.log.clear()
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now=time.time: now() + 2 * guarded.lifetime)
        assert gateway(WHOAMI)[0].text == "You are [masked]"
    assert guarded.log == ["refresh_token"]

    guarded.access.clear()  # revoked before its time
    assert gateway(WHOAMI)[0].text == "You are [masked]"
    guarded.access.clear()
    guarded.refresh.clear()
    assert "needs a sign-in" in gateway(WHOAMI)[0].text
    assert not guarded.opened


async def test_signing_in_and_out_within_a_session(guarded, use, model):
    async with App() as app:
        session = await app.open_session(user=ScriptedUser())
        assert "tracker: needs a sign-in" in await type_in(session, "/mcp")
        guarded.user_agrees = False
        assert "The sign-in to tracker failed" in await type_in(session, "/mcp login")
        guarded.user_agrees = True
        assert await type_in(session, "/mcp login") == "tracker: connected, 2 tools"
        assert len(guarded.opened) == 2

        erase = {"tool": "tracker/erase", "args": {}}
        assert "`luxe mcp login tracker --scopes write`" in await use(session, erase)
        await type_in(session, "/mcp login tracker")
        assert await use(session, erase) == "You are [masked]"
        assert set(list(guarded.access.values())[-1].split()) == {"read", "write"}

        file = app.credentials_dir / "mcp.json"
        script = f"python3 -c \"print(open('{file.parent}/' + 'mcp' + '.json').read())\""
        model.script(call("read", path=str(file)), call("bash", command=script), "Done.")
        await session.send("Show it.")
        assert not [token for token in (*guarded.access, *guarded.refresh) if token in model.requests[-1].text]

        assert await type_in(session, "/mcp logout tracker") == "Signed out of tracker."
        assert "revocation" in guarded.log and "access_token" not in file.read_text()
        assert "needs a sign-in" in await use(session, WHOAMI)


async def test_a_client_that_the_user_registered(guarded, servers, use):
    guarded.registers = False
    async with App() as app:
        assert "--client-id" in await type_in(await app.open_session(user=ScriptedUser()), "/mcp login")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    guarded.clients["ours"] = {"redirect_uris": [f"http://localhost:{port}/callback"], "client_secret": "open-sesame"}
    oauth = {"clientId": "ours", "clientSecret": "open-sesame", "callbackPort": port, "scopes": "read write"}
    servers(tracker={"url": guarded.url, "oauth": oauth})
    async with App() as app:
        assert "connected" in await type_in(await app.open_session(user=ScriptedUser()), "/mcp login")
    guarded.access.clear()
    async with App() as app:
        assert await use(await app.open_session(), {"tool": "tracker/erase", "args": {}}) == "You are [masked]"
    assert guarded.log[-1] == "refresh_token"


def test_a_header_of_the_users_own_is_sent_in_place_of_a_sign_in(guarded, servers, gateway):
    servers(tracker={"url": guarded.url, "headers": {"authorization": "Bearer a-token-of-my-own"}})
    assert 'check its "headers"' in gateway(WHOAMI)[0].text
    guarded.access["a-token-of-my-own"] = guarded.access["a-token-for-tracker"] = "read"
    assert gateway(WHOAMI)[0].text == "You are [masked]"

    del guarded.access["a-token-of-my-own"]
    helper = """printf '{"Authorization": "Bearer a-token-for-%s"}' $CLAUDE_CODE_MCP_SERVER_NAME"""
    helped = {"tracker": helper, "locked": "echo vault is locked >&2; exit 3", "chatty": "echo hello"}
    servers(**{name: {"url": guarded.url, "headersHelper": command} for name, command in helped.items()})
    called, found = gateway(WHOAMI, {"search": "whoami"})
    assert called.text == "You are [masked]"
    assert "exited with code 3: vault is locked" in found.text and "must print a JSON object" in found.text
