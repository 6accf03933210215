import asyncio
import json
import os
import sys
from pathlib import Path

import acp
import pytest
from acp import RequestError

from luxe_acp.updates import Translator
from luxe_core import App, Card
from luxe_testkit import Failure, Reply, call, is_running

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
NOISY_PLUGIN = """
from luxe_core import hookimpl

print("loading")

@hookimpl
def luxe_event():
    print("noise", flush=True)
"""


def diffs(content):
    return [(one.path, one.old_text, one.new_text) for one in content if one.type == "diff"]


async def test_the_real_command_works_in_the_editors_folder_and_writes_only_protocol(
    workspace, model, client, tmp_path
):
    (tmp_path / "noisy.py").write_text(NOISY_PLUGIN)
    (info := tmp_path / "noisy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: noisy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[luxe.plugins]\nnoisy = noisy\n")
    model.script(call("bash", command="pwd; sleep 600 & echo $! >pid"), Reply("All done.", reasoning="Let me see."))
    command, env = (sys.executable, "-m", "luxe_core", "acp"), {**os.environ, "PYTHONPATH": str(tmp_path)}
    env.pop("PYTHONUNBUFFERED", None)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(*command, cwd=workspace.home, env=env, **pipes)
    lines, reader = [], asyncio.StreamReader()

    async def tee():
        async for line in process.stdout:
            lines.append(line)
            reader.feed_data(line)

    copying = asyncio.create_task(tee())
    async with acp.connect_to_agent(client, process.stdin, reader):
        await client.open(workspace.path)
        assert await client.say("Go.") == "end_turn"
    process.stdin.close()
    assert b"noise" in await process.stderr.read() and await process.wait() == 0
    await copying
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in lines)
    assert "sessionId" in json.loads(lines[1])["result"]
    assert client.text().endswith("All done.") and client.text("agent_thought_chunk") == "Let me see."
    assert client.of("tool_call")[0].kind == "execute"
    assert client.of("tool_call_update")[-1].content[0].content.text == f"```\n{workspace.path}\n```"
    assert client.of("usage_update")[-1].size == 200_000
    assert not is_running(int(workspace.read("pid")))


async def test_a_prompt_carries_images_links_and_embedded_files(connect, model):
    model.script("Seen.")
    async with connect() as editor:
        await editor.say(
            {"type": "resource_link", "name": "a", "uri": "file:///my%20notes.md"},
            " against ",
            {"type": "resource", "resource": {"uri": "file:///b.py", "text": "unsaved = 1"}},
            {"type": "image", "mimeType": "image/png", "data": PNG},
        )
    assert model.requests[0].last.startswith('[/my notes.md] against [/b.py]\n\n<attached from="/b.py">\nunsaved = 1')
    assert PNG.encode() in model.requests[0].raw


async def test_changes_are_shown_as_diffs_and_approved_or_refused(workspace, connect, model):
    path = str(workspace.write("a.txt", "one\n-- two\n"))
    model.script(
        call("edit", path="a.txt", old_string="-- two", new_string="++ three"),
        call("write", path="new.txt", content="hello\n"),
        *[call("bash", command="echo x >>log")] * 2,
        "Done.",
    )
    async with connect() as editor:
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="approve")
        editor.presses = ["Allow", "Refuse", "Allow this for the session"]
        await editor.say("Go.")
    edit, write, _ = (request for request, _ in editor.requests)
    assert diffs(edit.content) == [(path, "one\n-- two\n", "one\n++ three\n")]
    assert diffs(write.content) == [(str(workspace.path / "new.txt"), None, "hello\n")]
    running, edited, refused = editor.of("tool_call_update")[:3]
    assert (editor.of("tool_call")[0].tool_call_id, editor.of("tool_call")[0].kind) == (edit.tool_call_id, "edit")
    assert (running.status, running.locations[0].path) == ("in_progress", path)
    assert (edited.status, diffs(edited.content), refused.status) == ("completed", diffs(edit.content), "failed")
    assert workspace.read("log") == "x\nx\n" and not (workspace.path / "new.txt").exists()


async def test_an_approval_offers_what_the_app_offers(workspace, connect, model):
    model.script(*(call("bash", command=command) for command in ("ls", "touch a", "touch b")), "Done.")
    async with connect() as editor:
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="approve")
        editor.presses = ["Always allow: touch *, in this project"]
        await editor.say("Go.")
    ((_, buttons),) = editor.requests
    assert buttons[:3] == ["Allow", "Allow for this session: touch *", "Refuse"]
    assert (workspace.path / "b").exists()


async def test_a_question_becomes_buttons(connect, model):
    options = [{"label": label, "reason": f"{label} is good"} for label in ("Tea", "Cake", "Jam")]
    question = {"question": "Which?", "options": options, "recommended": "Tea", "multiple": True}
    model.script(call("question", questions=[question]), "Noted.")
    async with connect() as editor:
        editor.presses = ["Jam", "Tea (recommended)", "Done"]
        await editor.say("Ask me.")
    assert editor.requests[0][1] == ["Tea (recommended)", "Cake", "Jam", "Skip"]
    assert [label in model.requests[1].last for label in ("Tea", "Cake", "Jam")] == [True, False, True]


async def test_an_unguarded_mode_is_not_listed_and_needs_consent(connect):
    async with connect() as editor:
        assert editor.opened.modes.current_mode_id == "build"
        assert "royal" not in [mode.id for mode in editor.opened.modes.available_modes]
        with pytest.raises(RequestError, match="consent"):
            await editor.agent.set_session_mode(session_id=editor.id, mode_id="royal")
        editor.presses = ["Skip"]
        await editor.say("/royal")
        assert not editor.of("current_mode_update")
        editor.presses = [editor.requests[0][1][1]]
        await editor.say("/royal")
        assert editor.of("current_mode_update")[0].current_mode_id == "royal"


async def test_slash_commands_and_the_model_menu(workspace, connect, model):
    workspace.models(models={"scripted/other": {"context_window": 50_000}})
    model.script("Hello.")
    async with connect() as editor:
        assert [option.value for option in editor.opened.config_options[1].options] == ["scripted/m", "scripted/other"]
        await editor.until(lambda: editor.of("available_commands_update"))
        assert "approve" in [command.name for command in editor.of("available_commands_update")[0].available_commands]
        assert await editor.say("/approve") == "end_turn"
        changed = await editor.agent.set_config_option(session_id=editor.id, config_id="model", value="scripted/other")
        await editor.say("Hi.")
    assert [option.current_value for option in changed.config_options] == ["approve", "scripted/other", ""]
    assert "Mode: approve" in editor.text() and [request.model for request in model.requests] == ["other"]


@pytest.mark.parametrize("mode", ["build", "approve"])
async def test_cancelling_ends_a_command_or_an_open_approval(connect, model, mode):
    model.script(call("bash", command="touch a; echo started; sleep 600"), "Back again.")
    async with connect() as editor:
        await editor.agent.set_session_mode(session_id=editor.id, mode_id=mode)
        turn = asyncio.create_task(editor.say("Go."))
        await editor.until(lambda: editor.requests or "started" in str(editor.of("tool_call_update")))
        with pytest.raises(RequestError, match="middle of a turn"):
            await editor.say("Too soon.")
        await editor.agent.cancel(session_id=editor.id)
        assert await turn == "cancelled"
        assert editor.of("tool_call_update")[-1].status == "failed"
        assert await editor.say("Again.") == "end_turn"


async def test_a_stored_session_is_listed_replayed_and_carried_on(workspace, connect, model):
    model.script(call("write", path="a.txt", content="hi\n"), "Written.", "Still here.")
    async with connect() as first:
        await first.say("Write it.")
    async with connect() as editor:
        (listed,) = (await editor.agent.list_sessions(cwd=str(workspace.path))).sessions
        assert (listed.session_id, listed.title) == (first.id, "Write it.")
        editor.id = first.id
        await editor.agent.load_session(cwd=str(workspace.path), session_id=first.id, mcp_servers=[])
        assert editor.text("user_message_chunk") == "Write it." and "Written." in editor.text()
        assert diffs(editor.of("tool_call_update")[0].content) == [(str(workspace.path / "a.txt"), None, "hi\n")]
        await editor.say("More.")
    assert model.requests[2].extends(model.requests[1])


async def test_a_handoff_carries_on_under_the_same_id(connect, model):
    model.script("Apples.", "Pears.")
    async with connect() as first:
        await first.say("Name a fruit.")
    async with connect() as editor:
        await editor.say(f"/sessions {first.id}")
        await editor.say("Another.")
    assert "Apples." in editor.text() and model.requests[1].extends(model.requests[0])


async def test_the_editors_mcp_servers_are_used(connect, model):
    script = str(Path(__file__).parents[1] / "mcp/odd_server.py")
    server = {"name": "my/odd", "command": sys.executable, "args": [script], "env": [{"name": "FROM", "value": "Zed"}]}
    model.script(call("mcp", tool="my-odd/env", args={}), "Done.")
    async with connect(mcp_servers=[server]) as editor:
        await editor.say("Go.")
    assert '"FROM": "Zed"' in model.requests[1].last


async def test_the_to_do_list_is_the_plan(connect, model):
    items = [{"text": status, "status": status} for status in ("done", "doing", "pending")]
    model.script(call("todo", items=items), "Listed.")
    async with connect() as editor:
        await editor.say("Go")
        (plan,) = editor.of("plan")
    assert [entry.status for entry in plan.entries] == ["completed", "in_progress", "pending"]


async def test_a_plugins_card_is_shown_as_text(workspace, model):
    async with App() as app:
        (update,) = Translator(await app.open_session()).live(Card("On *call*", "```\n![x](y)\x1b[2J"))
    assert update.content.text == "\n\n````\nOn *call*\n\n```\n![x](y)\n````\n\n"


async def test_with_no_model_chosen_a_prompt_says_how_to_choose(workspace, connect, model):
    workspace.models(default_model=None)
    workspace.config(plugins={"disabled": ["catalog"]})
    model.script("Hello.")
    async with connect() as editor:
        with pytest.raises(RequestError, match="No model is chosen"):
            await editor.say("Hi.")
        await editor.agent.set_config_option(session_id=editor.id, config_id="model", value="scripted/m")
        assert await editor.say("Hi.") == "end_turn"


async def test_bad_requests_and_failed_turns_are_errors_that_name_the_cause(workspace, connect, model):
    model.script(Failure(400, "no such model"), Reply("Half a", cut=True))
    async with connect() as editor:
        agent, cwd = editor.agent, str(workspace.path)
        for request, expected in [
            (agent.new_session(cwd="relative", mcp_servers=[]), "absolute path"),
            (agent.load_session(cwd=cwd, session_id="nope", mcp_servers=[]), "No session matches"),
            (agent.prompt(session_id="nope", prompt=[]), "not found"),
            (agent.set_session_mode(session_id=editor.id, mode_id="biuld"), 'Did you mean "build"'),
            (editor.say(" "), "empty"),
            (editor.say({"type": "image", "mimeType": "image/png", "data": "AAAA"}), "not a PNG"),
            (editor.say("Go."), "no such model"),
        ]:
            with pytest.raises(RequestError, match=expected):
                await request
        assert await editor.say("Go.") == "max_tokens"
        workspace.write(".luxe/config.json", "{,}")
        with pytest.raises(RequestError, match=r"config\.json, line 1"):
            await agent.new_session(cwd=cwd, mcp_servers=[])


@pytest.mark.parametrize(("disabled", "is_offered"), [([], True), (["mcp"], False)])
async def test_remote_servers_are_offered_only_if_a_plugin_can_reach_them(workspace, connect, disabled, is_offered):
    workspace.config(plugins={"disabled": disabled})
    async with connect() as editor:
        offered = editor.greeting.agent_capabilities.mcp_capabilities
        assert (offered.http, offered.sse) == (is_offered, is_offered)


async def test_rewind_takes_back_messages_and_files_and_can_be_undone(connect, model, workspace):
    todo = call("todo", items=[{"text": "Pears", "status": "doing"}])
    model.script("Apples.", todo, call("write", path="pears.txt", content="2\n"), "Pears.", "Plums.", "Figs.")
    async with connect() as editor:
        await editor.say("/rewind")
        assert "no message to go back to" in editor.text()
        assert "rewind" in [one.name for one in editor.of("available_commands_update")[0].available_commands]
        await editor.say("Name a fruit.")
        await editor.say("Write one down.")
        with pytest.raises(RequestError, match="up to 2"):
            await editor.say("/rewind 3")
        editor.presses = ["Skip"]
        await editor.say("/rewind 2")
        assert "Nothing was changed" in editor.text() and (workspace.path / "pears.txt").exists()

        editor.requests.clear()
        unanswered = asyncio.create_task(editor.say("/rewind"))
        await editor.until(lambda: editor.requests)
        await editor.agent.cancel(session_id=editor.id)
        assert await unanswered == "cancelled"

        editor.presses = ["1 back: Write one down.", "Conversation and files"]
        assert await editor.say("/rewind") == "end_turn"
        assert not (workspace.path / "pears.txt").exists()
        assert "Write one down." in editor.text() and not editor.of("plan")[-1].entries
        await editor.say("Another.")
        assert "Apples." in model.requests[-1].text and "Write one down." not in model.requests[-1].text

        editor.presses = ["Go ahead (recommended)"]
        await editor.say("/rewind undo")
        assert (workspace.path / "pears.txt").read_text() == "2\n"
        await editor.say("One more.")
        assert "Write one down." in model.requests[-1].text and "Plums." not in model.requests[-1].text

    async with connect() as later:
        await later.agent.load_session(cwd=str(workspace.path), session_id=editor.id, mcp_servers=[])
        assert later.text("user_message_chunk") == "Name a fruit.Write one down.One more."
        later.id = editor.id
        await later.say(f"/sessions {editor.id}")
        later.updates.clear()
        await later.agent.load_session(cwd=str(workspace.path), session_id=editor.id, mcp_servers=[])
        assert later.text("user_message_chunk") == "Name a fruit.Another."


async def test_a_title_leaves_out_what_the_editor_attached(connect, model, workspace):
    model.script("Fine.")
    async with connect() as editor:
        await editor.say("Check ", {"type": "resource", "resource": {"uri": "file:///a.py", "text": "x = 1"}})
        (listed,) = (await editor.agent.list_sessions(cwd=str(workspace.path))).sessions
    assert listed.title == "Check [/a.py]" and "x = 1" in model.requests[0].text
