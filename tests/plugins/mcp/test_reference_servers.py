import json
import os
import re
import socket
import subprocess

import pytest

from luxe_core import App, Mode, Verdict, only_reads
from luxe_testkit import wait_until

READING = Mode("reading", "", "", lambda effect: None if only_reads([effect]) else Verdict("deny", "read-only"))


def test_searches_describes_and_calls(servers, gateway, reference):
    servers(all={"command": reference("everything")})
    found, described, added, wrong, image, listed = gateway(
        {"search": "sum of numbers"},
        {"tool": "all/get-sum"},
        {"tool": "all/get-sum", "args": {"a": 2, "b": 40}},
        {"tool": "all/get-sum", "args": {"a": 2}},
        {"tool": "all/get-tiny-image", "args": {}},
        {"search": "all"},
    )
    assert found.text.startswith("all/get-sum(a, b)")
    assert json.loads(described.text.partition("args: ")[2])["required"] == ["a", "b"]
    assert "42" in added.text
    assert wrong.is_error and '"required":["a","b"]' in wrong.text
    assert [one.media_type for one in image.images] == ["image/png"]
    assert "all/echo(message)" in listed.text


def test_a_read_only_mode_runs_only_tools_marked_read_only(workspace, servers, gateway, reference):
    servers(fs={"command": reference("filesystem"), "args": [str(workspace.path)]})
    read = {"tool": "fs/read_text_file", "args": {"path": str(workspace.write("a.txt", "hello"))}}
    write = {"tool": "fs/write_file", "args": {"path": str(workspace.path / "a.txt"), "content": "changed"}}
    allowed, refused = gateway(read, write, mode=READING)
    assert (allowed.text, refused.refused, workspace.read("a.txt")) == ("hello", True, "hello")
    gateway(write)
    assert workspace.read("a.txt") == "changed"


@pytest.mark.parametrize(("transport", "kind", "path"), [("streamableHttp", "http", "mcp"), ("sse", "sse", "sse")])
def test_calls_over_http(servers, gateway, reference, transport, kind, path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([reference("everything"), transport], env={**os.environ, "PORT": str(port)}, **quiet) as node:
        try:
            wait_until(listens)
            servers(web={"type": kind, "url": f"http://127.0.0.1:{port}/{path}"})
            (echoed,) = gateway({"tool": "web/echo", "args": {"message": "over http"}})
        finally:
            node.kill()
    assert echoed.text == "Echo: over http"


def test_resources_are_found_and_read(workspace, servers, gateway, reference):
    workspace.config(permissions={"tools": {"mcp:all/*/text/2": "deny"}})
    servers(all={"command": reference("everything")})
    found, text, blob, refused, missing = gateway(
        {"search": "resource dynamic text"},
        {"resource": "all/demo://resource/dynamic/text/1"},
        {"resource": "@all:demo://resource/dynamic/blob/1"},
        {"resource": "demo://resource/dynamic/text/2"},
        {"resource": "all/demo://nowhere"},
    )
    assert found.text.startswith("resource all/demo://resource/dynamic/text/{resourceId}")
    assert "Resource 1: This is a plaintext" in text.text and "Resource 1: This is a base64" in blob.text
    assert refused.refused and missing.is_error


async def test_prompts_are_commands_and_mcp_shows_each_server(servers, model, reference):
    servers(All={"command": reference("everything")}, gone={"command": "no-such-program"})
    async with App() as app:
        session = await app.open_session()
        model.script("Rain.", "Sun.")
        await session.submit("/mcp__All__args-prompt 'New York' state=NY")
        assert session.history.messages[0].text == "What's weather in New York, NY?"
        assert "Type /all:args-prompt CITY [STATE]" in (await session.submit("/all:args-prompt")).detail
        assert 'Did you mean "args-prompt"' in (await session.submit("/all:arg-prompt x")).detail
        await session.submit("/all:args-prompt L'Aquila Abruzzo, Italy")
        assert session.history.messages[2].text == "What's weather in L'Aquila, Abruzzo, Italy?"

        working, broken, *_ = (await session.submit("/mcp")).text.splitlines()
        assert re.match(r"All: connected, \d+ tools, \d+ prompts, \d+ resources \(", working)
        assert broken.startswith("gone: failed: no-such-program: No such file")
        details = (await session.submit("/mcp All")).text
        assert "\nAll/echo(message)" in details and "\n/all:args-prompt CITY [STATE]: " in details
    async with App() as app:
        assert "all:args-prompt" in app.slash_commands


@pytest.mark.parametrize("command", ["/all:args-prompt", "/mcp__all__args-prompt"])
def test_a_headless_run_takes_a_prompt_that_no_session_has_listed_yet(servers, model, luxe, reference, command):
    servers(all={"command": reference("everything")})
    model.script("Rain.")
    assert luxe("--headless", "-p", f"{command} Oslo").stdout == "Rain.\n"
    assert b"What's weather in Oslo?" in model.requests[0].raw
