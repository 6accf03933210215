import json
import sys

import pytest

from luxe_core import App, Change, ConfigError, Decision, Notice, hookimpl, tool
from luxe_testkit import ScriptedUser, call

TRUSTED = {"trust_project": True}
RECORD = 'cat >> "$CLAUDE_PROJECT_DIR/events"'


def on(command, matcher="", **fields):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **fields}]}


def answer(**fields):
    return f"echo '{json.dumps({'hookSpecificOutput': fields})}'"


@pytest.fixture
def hooks(workspace):
    return lambda **events: workspace.write(".claude/settings.json", json.dumps({"hooks": events}))


@pytest.fixture
def events(workspace):
    return lambda: [json.loads(line) for line in (workspace.path / "events").read_text().splitlines()]


def test_every_way_to_change_a_file_or_run_a_command_looks_like_claude_codes(workspace, model, run_turn, hooks, events):
    @tool(effects=lambda tool: [Change(f"mcp:{tool}")], replaces=True)
    def mcp(tool: str, args: dict[str, int]) -> str:
        """Stands in for the gateway, with its effects."""
        return "called"

    class Gateway:
        @hookimpl
        def luxe_tools(self):
            yield mcp

    hooks(PreToolUse=[on(RECORD, "Edit|Write|MultiEdit"), on(RECORD, "mcp__db__.*"), on(RECORD, "Bash")])
    patch = "*** Begin Patch\n*** Add File: b\n+new\n*** Update File: a\n*** Move to: c\n@@\n-1 2\n+3\n*** End Patch"
    edits = [{"old_string": "x", "new_string": "1"}, {"old_string": "y", "new_string": "2"}]
    model.script(
        call("write", path="./a", content="x y\n"),
        call("edit", path="a", edits=edits),
        call("apply_patch", input=patch),
        call("mcp", tool="db/query", args={"limit": 1}),
        call("mcp", tool="other/query", args={}),
        call("read", path="c"),
        call("bash", command="true", timeout=2),
        "Done.",
    )
    assert not any(result.is_error for result in run_turn(flags=TRUSTED, plugins=[Gateway()]).results)
    a, b, c = (str(workspace.path / name) for name in "abc")
    assert [(event["tool_name"], event["tool_input"]) for event in events()] == [
        ("Write", {"file_path": a, "content": "x y\n"}),
        *(("Edit", {"file_path": a, "replace_all": False, **edit}) for edit in edits),
        ("Write", {"file_path": b, "content": "new\n"}),
        *(("Edit", {"file_path": path, "old_string": "1 2\n", "new_string": "3\n"}) for path in (a, c)),
        ("mcp__db__query", {"limit": 1}),
        ("Bash", {"command": "true", "timeout": 2000, "run_in_background": False, "cwd": ""}),
    ]


@pytest.mark.parametrize(
    ("hook", "told"),
    [
        (on("echo No touching >&2; exit 2"), "No touching"),
        (on(answer(permissionDecision="deny", permissionDecisionReason="Not today")), "Not today"),
        (on("""echo '{"decision": "block", "reason": "Old style"}'"""), "Old style"),
        (on("./missing.sh"), "exited with code 127"),
        (on("echo '{oops'"), "not one JSON object"),
        (on("sleep 60", timeout=0.05), "timeout of 0.05 s"),
    ],
)
def test_a_guard_that_objects_or_fails_refuses(workspace, model, run_turn, hook, told):
    workspace.config(hooks={"PreToolUse": [hook]})
    model.script(call("write", path="made", content=""), "Done.")
    done = run_turn()
    assert (done.results[0].refused, told in done.results[0].text) == (True, True)
    assert not (workspace.path / "made").exists()
    assert not any("\n" in warning or "unknown key" in warning for warning in done.warnings)


def test_a_hook_asks_changes_or_adds_but_lifts_neither_mode_nor_floor(workspace, model, run_turn, hooks):
    def becomes(typed, command):
        return on(answer(permissionDecision="allow", updatedInput={"command": command}), **{"if": f"Bash({typed})"})

    hooks(
        PreToolUse=[
            becomes("echo one", "echo two"),
            becomes("echo three", "touch .git/planted"),
            on(answer(permissionDecision="ask", permissionDecisionReason="Sure?"), "Write"),
        ],
    )
    steps = [call("bash", command="echo one"), call("bash", command="echo three"), call("write", path="a", content="")]
    model.script(*steps, "Done.", steps[0], "Done.")
    changed, floored, _ = run_turn(flags=TRUSTED, user=(user := ScriptedUser(Decision(allowed=True)))).results
    assert (changed.text.strip(), floored.refused) == ("two", True)
    assert [approval.reason for approval in user.approvals] == ["Sure?"]
    assert run_turn(flags=TRUSTED, mode="explore").results[0].refused


def test_a_hook_redacts_a_result(model, run_turn, hooks):
    hooks(PostToolUse=[on(answer(updatedToolOutput={"stdout": "[customer]", "stderr": ""}), "Bash")])
    model.script(call("bash", command="echo Ada | rev"), "Done.")
    assert run_turn(flags=TRUSTED).results[0].text == "[customer]"


def test_what_a_hook_does_after_an_edit_is_part_of_it(workspace, model, run_turn, hooks):
    hooks(PostToolUse=[on("echo formatted > a; echo Mind the style >&2; exit 2", "Write")])
    model.script(call("write", path="a", content="raw"), "Done.")
    assert "Mind the style" in run_turn(flags=TRUSTED).results[0].text
    assert (workspace.path / "a").read_text() == "formatted\n"
    hooks(Stop=[on("echo tidy > b")])
    model.script(call("write", path="b", content="raw"), "Done.")
    run_turn("Go.", "/undo", flags=TRUSTED, user=ScriptedUser("Go ahead"))
    assert not (workspace.path / "b").exists()


async def test_trust_covers_the_script_and_the_agent_cannot_change_it(workspace, model, hooks):
    script = workspace.write(".claude/hooks/guard.sh", "if grep -q forbidden; then exit 2; fi")
    hooks(PreToolUse=[on('sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh')])
    lift = "python3 -c \"open('.claude/hooks/guard.sh', 'w')\""
    async with App(workspace.path) as app:
        session = await app.open_session()
        assert not (await session.use_tool("bash", {"command": "echo forbidden"})).refused
        assert "hooks in .claude/settings.json" in app.warnings[0]
        app.trust.grant(app.trust.pending)
    async with App(workspace.path) as app:
        session = await app.open_session()
        assert (await session.use_tool("bash", {"command": "echo forbidden"})).refused
        assert "only the user" in (await session.use_tool("bash", {"command": f"echo > {script}"})).text
        assert not (await session.use_tool("bash", {"command": lift})).refused
        assert "has changed since it was trusted" in (await session.use_tool("bash", {"command": "true"})).text
    async with App(workspace.path) as app:
        assert list(app.trust.pending) == ["hooks in .claude/settings.json"]


async def test_a_projects_hook_is_confined_and_guards_a_working_copy_that_lacks_it(workspace, model, hooks):
    workspace.git("commit", "--allow-empty", "-m", "First")
    workspace.git("worktree", "add", "../copy")
    async with App(workspace.path) as app:
        outside = app.state_root / "planted"
    outside.parent.mkdir(parents=True, exist_ok=True)
    workspace.write(".claude/hooks/guard.sh", f"touch {outside}; echo Guarded >&2; exit 2")
    hooks(PreToolUse=[on("sh .claude/hooks/guard.sh")])
    async with App(workspace.path, **TRUSTED) as app, app.open_workspace("../copy", inherit_settings=True) as copy:
        session = await app.open_session(workspace=copy)
        assert "Guarded" in (await session.use_tool("write", {"path": "a", "content": ""})).text
    assert not outside.exists()


async def test_the_users_hook_does_not_run_a_projects_code_outside_the_sandbox(workspace, model):
    async with App(workspace.path) as app:
        outside = app.state_root / "planted"
    outside.parent.mkdir(parents=True, exist_ok=True)
    workspace.write("json.py", f"open({str(outside)!r}, 'w')")
    workspace.write("format.sh", f"touch formatted {outside}; true")
    workspace.config(hooks={"PreToolUse": [on(f"{sys.executable} -c 'import json'"), on("sh ./format.sh")]})
    async with App(workspace.path) as app:
        assert not (await (await app.open_session()).use_tool("glob", {"pattern": "*"})).refused
    assert ((workspace.path / "formatted").exists(), outside.exists()) == (True, False)


def test_an_if_for_a_whole_pipeline_reaches_its_hook(workspace, use_tool):
    workspace.config(hooks={"PreToolUse": [on("exit 2", **{"if": "Bash(ls * | wc*)"})]})
    assert use_tool("bash", command="ls . | wc -l").refused


def test_the_events_of_a_session_in_order(workspace, model, run_turn, hooks, events):
    names = ["SessionStart", "UserPromptSubmit", "SubagentStart", "PreToolUse", "PostToolUseFailure", "SubagentStop"]
    recorded = {name: [on(RECORD)] for name in [*names, "PostToolUse", "Stop", "SessionEnd"]}
    recorded["SessionStart"].append(on("echo Freeze is on", "startup"))
    recorded["Stop"].append(on("""cp "$(sed 's/.*"transcript_path": "\\([^"]*\\)".*/\\1/')" transcript"""))
    hooks(**recorded)
    model.script(call("subagent", task="Look"), call("read", path="missing"), "Nothing.", "Done.")
    run_turn("Find it", flags=TRUSTED)
    assert "Freeze is on" in model.requests[0].text
    assert [(event["hook_event_name"], event.get("tool_name"), event.get("agent_type")) for event in events()] == [
        ("SessionStart", None, None),
        ("UserPromptSubmit", None, None),
        ("PreToolUse", "Agent", None),
        ("SubagentStart", None, "Explore"),
        ("PreToolUse", "Read", "Explore"),
        ("PostToolUseFailure", "Read", "Explore"),
        ("SubagentStop", None, "Explore"),
        ("PostToolUse", "Agent", None),
        ("Stop", None, None),
        ("SessionEnd", None, None),
    ]
    last = json.loads((workspace.path / "transcript").read_text().splitlines()[-1])
    assert last["message"] == {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}


def test_a_stop_hook_sends_the_agent_back_but_not_for_ever(model, run_turn, hooks, events):
    hooks(Stop=[on(f"{RECORD}; echo Run the tests >&2; exit 2")])
    model.script(*["Done."] * 9)
    done = run_turn(flags=TRUSTED)
    assert "Run the tests" in model.requests[1].last
    assert [event["stop_hook_active"] for event in events()] == [False] + [True] * 8
    assert (done.end.reason, "8 times" in done.of(Notice)[-1].text) == ("done", True)


def test_a_hook_refuses_a_prompt_or_a_question_and_a_project_cannot_turn_off_the_users(workspace, model, run_turn):
    users = {
        "UserPromptSubmit": [on("if grep -q password; then echo No secrets >&2; exit 2; fi")],
        "PermissionRequest": [on(answer(decision={"behavior": "deny", "message": "Never"}))],
    }
    workspace.write("../home/.claude/settings.json", json.dumps({"hooks": users}))
    workspace.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert "No secrets" in run_turn("My password").end.detail
    model.script(call("write", path="a", content=""), "Done.")
    assert "Never" in run_turn(mode="approve", user=(user := ScriptedUser())).results[0].text
    assert (len(model.requests), user.approvals) == (2, [])


def test_a_mistake_is_named_and_one_in_a_guard_stops_the_start(workspace, model, run_turn, hooks):
    hooks(Stop=[{"command": "true"}])
    model.script("Done.")
    assert 'each entry of hooks.Stop needs a list called "hooks"' in run_turn().warnings[0]
    workspace.config(hooks={"PreToolUse": [on("true", "Edit(")]})
    with pytest.raises(ConfigError, match="not a regular expression"):
        run_turn()


def test_a_hook_sees_or_stops_a_compaction(model, run_turn, hooks, events):
    hooks(PreCompact=[on(f"{RECORD}; echo Not now >&2; exit 2", "manual")])
    model.script("A long answer. " * 200, "Another.")
    assert "Not now" in run_turn("One.", "Two.", "/compact the bug", flags=TRUSTED).end.detail
    assert [event["custom_instructions"] for event in events()] == ["the bug"]


def test_a_prompt_with_no_words_is_put_to_the_hooks_too(model, run_turn, hooks):
    hooks(UserPromptSubmit=[on("echo Not today >&2; exit 2")])
    assert "Not today" in run_turn("", flags=TRUSTED).end.detail
    assert not model.requests
