import pytest

from luxe_core import AssistantMessage
from luxe_testkit import call

PATCH = "*** Begin Patch\n*** Update File: f.txt\n-one\n+$two\n*** End Patch"


@pytest.fixture(autouse=True)
def files(workspace):
    workspace.commit({"f.txt": "one\nb\nc\n", "sub/g.txt": "Needle 404\n"})


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("bash", {"command": "echo hi", "description": "Greets"}, "hi"),
        ("functions.bash", {"command": "echo hi"}, "hi"),
        ("Bash", {"command": "echo hi", "run_in_background": False, "timeout": ""}, "hi"),
        ("bash<|channel|>commentary", {"cmd": "ls", "workdir": "sub"}, "g.txt"),
        ("shell", {"command": ["bash", "-lc", "echo $((1+1))"], "timeout_ms": 9000}, "2"),
        ("container.exec", {"cmd": ["echo", "$a  b"]}, "$a  b"),
        ("bash", {"arguments": {"command": "echo hi"}}, "hi"),
        ("read_file", {"filePath": "f.txt", "start_line": 2, "end_line": 3}, "2\tb\n3\tc"),
        ("read", {"path": "sub", "file_path": "sub", "pages": ""}, "g.txt"),
        ("Grep", {"pattern": "needle", "-i": True, "output_mode": "files_with_matches"}, "sub/g.txt"),
        ("grep", {"query": 404, "include": "*.txt", "-n": True}, "sub/g.txt:1:Needle 404"),
        (
            "grep",
            {"pattern": "^b", "type": "py"},
            "No matches. Try a shorter pattern or ignore_case or no glob. To find files by name, use glob.",
        ),
        ("grep", {"pattern": "^b", "-A": 1}, "f.txt-1-one\nf.txt:2:b\nf.txt-3-c"),
    ],
)
def test_a_call_whose_meaning_is_plain_is_taken(use_tool, name, arguments, result):
    assert use_tool(name, **arguments).text == result


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {"file_path": "f.txt", "contents": "$two\nb\nc\n"}),
        ("edit", {"path": "f.txt", "edits": '[{"old_string": "one", "new_string": "$two"}]'}),
        ("edit", {"path": "f.txt", "edits": {"oldText": "one", "newText": "$two"}}),
        ("str_replace", {"path": "f.txt", "old_str": "one", "new_str": "$two"}),
        ("apply_patch", {"patch": PATCH}),
        ("bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"}),
        ("shell", {"command": ["apply_patch", PATCH]}),
    ],
)
def test_a_change_in_another_agents_spelling_is_made(workspace, use_tool, name, arguments):
    result = use_tool(name, **arguments)
    assert workspace.read("f.txt") == "$two\nb\nc\n", result.text


@pytest.mark.parametrize(
    ("name", "arguments", "named"),
    [
        ("write", {"path": "f.txt", "content": "x", "append": True}, "append"),
        ("write", {"path": "f.txt", "content": "x", "overwrite": False}, "overwrite"),
        ("write", {"path": "f.txt", "file_path": "other.txt", "content": "x"}, "file_path"),
        ("edit", {"path": "f.txt", "edits": [{"old_string": "one", "new_string": "x", "regex": True}]}, "regex"),
        ("bash", {"command": "rm f.txt", "dry_run": True}, "dry_run"),
        ("bash", {"command": ["cd sub", "rm f.txt"]}, "command"),
        ("grep", {"pattern": "one", "output_mode": "count"}, "output_mode"),
    ],
)
def test_an_argument_that_would_change_the_meaning_is_never_dropped(workspace, use_tool, name, arguments, named):
    result = use_tool(name, **arguments)
    assert result.is_error and named in result.text
    assert workspace.git("status", "--porcelain") == ""


def test_only_names_that_a_service_takes_are_sent_back(model, run_turn):
    model.script(call("functions.bash", command="true"), call("no such.tool"), "Done.")
    turn = run_turn()
    assert [one.name for reply in turn.of(AssistantMessage) for one in reply.calls] == ["bash", "no_such_tool"]
    assert "functions.bash" not in str(model.requests[-1].body)
    assert "There is no tool" in turn.results[1].text


def test_a_repaired_call_is_judged(model, run_turn):
    model.script(call("write_file", file_path="f.txt", text="x"), "Done.")
    assert run_turn(mode="explore").results[0].refused
