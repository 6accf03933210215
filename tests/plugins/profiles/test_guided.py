"""The guided profile. The model is scripted, and replies as a server that holds it to the schema would."""

import json

import jsonschema
import pytest
from attrs import evolve

from luxe_core import Output, TextDelta, hookimpl, tool
from luxe_testkit import Failure, Reply, call


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture(autouse=True)
def guided(workspace, model):
    workspace.config(profile={"use": "guided"})


def schema(request):
    return request.body["response_format"]["json_schema"]["schema"]


def choices(request):
    """The schema of each tool's arguments, for the tools that the request lets the model choose."""
    return {one["properties"]["name"]["const"]: one["properties"]["arguments"] for one in schema(request)["anyOf"]}


def chooses(name, /, **arguments):
    """A step that first checks that the real model would have been allowed it."""

    def step(request):
        choice = dict.fromkeys(schema(request)["anyOf"][0]["required"], "") | {"name": name, "arguments": arguments}
        jsonschema.validate(choice, schema(request))
        return json.dumps(choice, indent=2)

    return step


FINISH = chooses("finish", answer="Done.")


def calls_made(turn):
    return [result.name for result in turn.results]


def test_a_small_project_is_read_first_and_the_user_sees_no_json(workspace, model, run_turn):
    workspace.write("app.ini", "port = 7001\n")
    model.script(chooses("finish", answer="It is 7001."))
    turn = run_turn("Which port is it on?")
    assert (calls_made(turn), turn.end.text) == (["read"], "It is 7001.")
    assert "".join(delta.text for delta in turn.of(TextDelta)) == "It is 7001."
    (request,) = model.requests
    assert turn.session.usage()["requests"] == 1
    assert "port = 7001" in request.results[0]
    assert not {"read", "grep", "test"} & set(choices(request))


def test_in_a_larger_project_only_the_likely_files_are_read(workspace, model, run_turn):
    for number in range(300):
        workspace.write(f"src/part_{number}.py", f"def part_{number}():\n    return 'the value'\n")
    workspace.write("src/net.py", "UPLOAD_TIMEOUT = 30\n")
    workspace.write("docs/notes.md", "Some notes.\n")
    model.script(FINISH, FINISH)
    turn = run_turn("What is the upload timeout? See notes.md.", "Thanks, and the value?")
    texts = [result.text for result in turn.results]
    assert len(texts) <= 4
    assert ["UPLOAD_TIMEOUT" in texts[-2], "Some notes" in texts[-1]] == [True, True]


def test_of_a_long_file_it_gets_the_part_that_matters_and_cannot_overwrite_the_rest(workspace, model, run_turn):
    text = "".join(f"def step_{number}():\n    return {number}\n\n\n" for number in range(400))
    workspace.write("steps.py", text)
    model.script(chooses("write", path="steps.py", content="def step_300():\n    return 0\n"), FINISH)
    excerpt = run_turn("Is step_300 right?").results[0].text
    assert ("def step_300" in excerpt, "def step_1(" in excerpt) == (True, False)
    assert workspace.read("steps.py") == text


def test_what_may_not_be_read_is_not_read_for_it(workspace, model, run_turn):
    workspace.config(profile={"use": "guided"}, permissions={"read": {"private.txt": "deny"}})
    workspace.write("private.txt", "hunter2")
    workspace.write(".hidden", "hunter3")
    model.script(FINISH)
    assert not run_turn("What is in private.txt?").results
    assert "hunter" not in model.requests[0].text


def test_it_cannot_finish_while_the_tests_fail_and_they_run_after_each_change(workspace, model, run_turn):
    workspace.write("calc.py", "def double(n):\n    return n + 1\n")
    workspace.write("test_calc.py", "from calc import double\n\ndef test_double():\n    assert double(3) == 6\n")
    model.script(
        chooses("edit", path="calc.py", old_string="n + 1", new_string="n + 2"),
        chooses("write", path="calc.py", content="def double(n):\n    return n * 2\n"),
        FINISH,
    )
    turn = run_turn("Fix the failing test.")
    assert calls_made(turn) == ["test", "read", "read", "edit", "test", "write", "test"]
    assert "edit" not in choices(model.requests[1])
    assert choices(model.requests[0])["edit"]["properties"]["path"]["enum"] == ["calc.py"]
    assert choices(model.requests[1])["write"]["properties"]["path"]["enum"] == ["calc.py"]
    assert ["finish" in choices(request) for request in model.requests] == [False, False, True]
    assert [request.body["temperature"] for request in model.requests] == [0.1, 0.6, 0.1]


@pytest.mark.parametrize(
    ("prompt", "mode", "may_finish"),
    [
        ("Set the port to 80.", "build", False),
        ("Could you fix the port?", "build", False),
        ("Could you look at it and get it passing?", "build", False),
        ("I'd like you to change the port.", "build", False),
        ("How do I set the port?", "build", True),
        ("Tell me what to change.", "build", True),
        ("Can you tell what sets the port?", "build", True),
        ("Summarise what I should add.", "build", True),
        ("Write a summary of this project, and update me on the fix.", "build", True),
        ("I wonder how to add a port and remove the old one.", "build", True),
        ("Write hello.sh.", "build", False),
        ("Run ls and tell me what it prints.", "build", False),
        ("Thanks.", "build", True),
        ("Set the port to 80.", "explore", True),
    ],
)
def test_it_is_held_to_a_change_only_when_one_was_plainly_ordered(model, run_turn, prompt, mode, may_finish):
    model.script("Done.")
    run_turn(prompt, flags={"mode": mode})
    assert ("finish" in choices(model.requests[0])) is may_finish


def test_it_may_stop_after_a_refusal_or_enough_tries(workspace, model, run_turn):
    workspace.config(profile={"use": "guided"}, permissions={"bash": {"touch *": "deny"}})
    model.script(chooses("bash", command="touch a"), FINISH)
    assert run_turn("Create a.txt.").end.text == "Done."
    model.script(*(chooses("bash", command=f"exit {code}") for code in range(1, 9)), FINISH)
    assert run_turn("Create a.txt.").end.text == "Done."


def test_a_session_with_a_concluding_tool_builds_and_then_ends_through_it(model, run_turn):
    @tool(effects=lambda: [], concludes=True)
    def hand_in() -> Output:
        """Hand in the work."""
        return Output("Taken.", ends_turn=True)

    model.script(chooses("write", path="a.txt", content="a"), chooses("hand_in"))
    assert run_turn(extra_tools=[hand_in]).end.reason == "tool"
    assert [{"finish", "hand_in"} & set(choices(request)) for request in model.requests] == [set(), {"hand_in"}]


def test_a_tool_that_it_calls_in_circles_is_withheld(model, run_turn):
    model.script(chooses("bash", command="echo a"), chooses("bash", command="echo a"), FINISH)
    run_turn()
    assert ["bash" in choices(request) for request in model.requests] == [True, True, False]


def test_a_rename_is_followed_to_its_other_uses(workspace, model, run_turn):
    workspace.write("a.py", "def old():\n    pass\n")
    workspace.write("b.py", "from a import old\n\nold()\n")
    rename = {"old_string": "old", "new_string": "new"}
    model.script(chooses("edit", path="a.py", **rename), chooses("edit", path="b.py", **rename), FINISH)
    run_turn("Rename old to new.")
    assert workspace.read("b.py") == "from a import new\n\nnew()\n"
    assert choices(model.requests[1])["edit"]["properties"]["path"]["enum"] == ["b.py"]
    assert ["finish" in choices(request) for request in model.requests] == [False, False, True]


def test_after_an_edit_that_missed_it_picks_one_of_the_files_lines(workspace, model, run_turn):
    workspace.write("a.ini", "[a]\non = true\n\n[b]\nup = true\n")
    model.script(
        chooses("edit", path="a.ini", old_string="true", new_string="false"),
        chooses("edit", path="a.ini", old_string="up = true", new_string="up = false"),
        FINISH,
    )
    run_turn("Set up from true to false.")
    assert choices(model.requests[1])["edit"]["properties"]["old_string"]["enum"] == [
        "[a]",
        "on = true",
        "[b]",
        "up = true",
    ]
    assert workspace.read("a.ini") == "[a]\non = true\n\n[b]\nup = false\n"


@pytest.mark.parametrize(
    ("before", "step", "after"),
    [
        (b"a\nb\nb\n", chooses("append", path="f.txt", text="c"), b"a\nb\nb\nc\n"),
        (b"a\r\nb", chooses("append", path="f.txt", text="c\n"), b"a\r\nb\r\nc\r\n"),
        (b"x = 1\n", chooses("edit", path="f.txt", old_string="", new_string="import os"), b"import os\nx = 1\n"),
        (b"a\n", chooses("write", path="f.txt", content="b"), b"b\n"),
    ],
)
def test_lines_are_added_where_they_were_meant(workspace, model, run_turn, before, step, after):
    path = workspace.write("f.txt", before)
    model.script(step, FINISH)
    run_turn()
    assert path.read_bytes() == after


def test_appending_shows_the_model_nothing_that_a_plugin_hid(workspace, model, run_turn):
    class Redactor:
        @hookimpl
        def luxe_rewrite_result(self, result):
            return evolve(result, text=result.text.replace("CUST-1", "[customer]"))

    workspace.write("f.txt", "a\nCUST-1\n")
    model.script(chooses("append", path="f.txt", text="c"), FINISH)
    run_turn(plugins=[Redactor()])
    assert "CUST-1" not in json.dumps(model.requests[-1].body)


def test_a_file_that_it_has_not_seen_is_read_instead_of_overwritten(workspace, model, run_turn):
    workspace.write(".gitignore", "build/\n")
    model.script(chooses("write", path=".gitignore", content="*.log\n"), FINISH)
    assert calls_made(run_turn()) == ["read"]
    assert workspace.read(".gitignore") == "build/\n"


def test_a_call_that_was_cut_off_is_not_run(workspace, model, run_turn):
    model.script(Reply('{"name": "write", "arguments": {"path": "a.txt", "content": "hal', cut=True), FINISH)
    assert "cut off" in run_turn().results[0].text
    assert not (workspace.path / "a.txt").exists()


def test_a_server_that_ignores_the_schema_works_as_usual(workspace, model, run_turn):
    model.script(call("write", path="a.txt", content="a"), "All {done}.")
    assert (run_turn().end.text, workspace.read("a.txt")) == ("All {done}.", "a")


def test_a_server_that_refuses_the_schema_is_sent_none_again(model, run_turn):
    model.script(Failure(400, "unknown field response_format"), "One.", "Two.")
    turn = run_turn("Hi.", "Hi.")
    assert ["response_format" in request.body for request in model.requests] == [True, False, False]
    assert (turn.end.text, "refuses JSON schemas" in turn.warnings[-1]) == ("Two.", True)


def test_the_users_own_sampling_wins(workspace, model, run_turn):
    workspace.models(models={"scripted/m": {"context_window": 9000, "options": {"body": {"temperature": 0.9}}}})
    model.script(FINISH)
    run_turn()
    assert model.requests[0].body["temperature"] == 0.9


def test_a_crash_is_seen_before_it_is_fixed_and_the_command_runs_again(workspace, model, run_turn):
    workspace.write("job.sh", "exit 3\n")
    model.script(
        chooses("bash", command="sh job.sh"), chooses("edit", path="job.sh", old_string="3", new_string="0"), FINISH
    )
    assert calls_made(run_turn("job.sh crashes. Fix it.")) == ["read", "bash", "edit", "bash"]
    assert [sorted({"edit", "finish"} & set(choices(request))) for request in model.requests] == [
        [],
        ["edit"],
        ["edit", "finish"],
    ]


def test_a_session_with_no_tool_to_change_anything_may_still_finish(model, run_turn):
    model.script(FINISH)
    assert run_turn("Fix it.", tools=["read"]).end.text == "Done."


def test_the_tests_run_again_after_a_command_that_may_have_mended_them(workspace, model, run_turn):
    workspace.write("test_data.py", "import os\n\ndef test_data():\n    assert os.path.exists('data')\n")
    model.script(chooses("bash", command="mkdir data"), FINISH)
    assert calls_made(run_turn("Fix the test.")) == ["test", "read", "bash", "test"]


def test_a_local_server_that_is_set_to_responses_is_guided_all_the_same(workspace, model, run_turn):
    workspace.models(
        providers={"scripted": {"api": "openai-responses", "base_url": f"{model.url}/v1"}},
        models={"scripted/m": {"context_window": 9000, "is_local": True}},
    )
    model.script(FINISH)
    assert run_turn().end.text == "Done."


@pytest.mark.parametrize(
    ("prompt", "tools"),
    [
        ("Move a.py into src.", {"bash"}),
        ("Delete the file a.py.", {"bash"}),
        ("Remove a.py from the list in a.py.", {"bash", "edit", "append"}),
        ("Add a function g to a.py.", {"bash", "append"}),
        ("Add a parameter to f.", {"bash", "edit", "append"}),
    ],
)
def test_a_tool_that_would_do_the_wrong_thing_is_left_out(workspace, model, run_turn, prompt, tools):
    workspace.write("a.py", "def f():\n    pass\n")
    model.script("Done.")
    run_turn(prompt)
    assert {"bash", "edit", "append"} & set(choices(model.requests[0])) == tools


ONE = "def one():\n    return 1\n"
TWO = "def two():\n    return 2\n"
TESTS = "import n\n\ndef test_one():\n    assert n.one() == 1\n\ndef test_two():\n    assert n.two() == 2\n"


def changeable(request):
    """The files that an edit or an append may change."""
    offered = choices(request)
    return {tool: offered[tool]["properties"]["path"]["enum"] for tool in ("edit", "append") if tool in offered}


def test_what_the_tests_cannot_find_is_added_and_not_edited_in(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "test_n.py": TESTS})
    model.script(chooses("append", path="n.py", text=TWO), FINISH)
    run_turn("Fix the tests.")
    assert changeable(model.requests[0]) == {"append": ["n.py"]}
    assert "The tests need two," in model.requests[0].last
    assert workspace.read("n.py") == f"{ONE}\n\n{TWO}"


def test_what_it_removed_by_mistake_is_put_back_and_no_test_is_bent_to_fit(workspace, model, run_turn):
    workspace.commit({"n.py": f"{ONE}\n\ndef two():\n    return 3\n", "test_n.py": TESTS})
    model.script(
        chooses("edit", path="n.py", old_string=f"{ONE}\n\ndef two():\n    return 3\n", new_string=TWO),
        chooses("append", path="n.py", text=ONE),
        FINISH,
    )
    assert not run_turn("Fix the tests.").results[-1].is_error
    assert changeable(model.requests[1]) == {"append": ["n.py"]}


def test_only_the_file_that_it_broke_can_be_changed_next(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "m.py": TWO})
    model.script(chooses("edit", path="n.py", old_string="1", new_string="(1"), "Sorry.")
    run_turn("Change it.")
    assert changeable(model.requests[1]) == {"edit": ["n.py"]}


NEW_ONE = "def one():\n    return 11\n"
THREE = "def three():\n    return 3\n"


@pytest.mark.parametrize(
    ("prompt", "step", "after"),
    [
        ("We need three.", chooses("edit", path="n.py", old_string="def two():", new_string=THREE), [ONE, TWO, THREE]),
        ("two is three now.", chooses("edit", path="n.py", old_string=TWO, new_string=THREE), [ONE, THREE]),
        ("A better name?", chooses("edit", path="n.py", old_string=TWO, new_string=THREE), [ONE, THREE]),
        ("Fix one.", chooses("edit", path="n.py", old_string="def one():", new_string=NEW_ONE), [NEW_ONE, TWO]),
        ("Fix one.", chooses("append", path="n.py", text=NEW_ONE), [NEW_ONE, TWO]),
        ("one is wrong.", chooses("write", path="n.py", content=NEW_ONE), [NEW_ONE, TWO]),
        ("Rewrite the file.", chooses("write", path="n.py", content=NEW_ONE), [NEW_ONE]),
    ],
)
def test_a_whole_function_goes_where_it_was_meant(workspace, model, run_turn, prompt, step, after):
    workspace.write("n.py", f"{ONE}\n\n{TWO}")
    model.script(step, "Done.")
    run_turn(prompt)
    assert workspace.read("n.py") == "\n\n".join(after)


def test_red_tests_are_spared_even_when_no_change_was_plainly_ordered(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "test_n.py": TESTS})
    model.script(chooses("test"), FINISH)
    run_turn("Die Tests sind rot.")
    assert changeable(model.requests[1]) == {"edit": ["n.py"], "append": ["n.py"]}


def test_an_edit_that_changes_nothing_does_not_tie_it_to_that_file(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "m.py": TWO})
    model.script(chooses("edit", path="n.py", old_string="1", new_string="1"), FINISH)
    run_turn()
    assert changeable(model.requests[1])["edit"] == ["m.py", "n.py"]


def test_a_test_that_the_user_calls_wrong_may_be_changed(workspace, model, run_turn):
    workspace.commit({"n.py": f"{ONE}\n\ndef two():\n    return 3\n", "test_n.py": TESTS})
    model.script("Done.")
    run_turn("test_two is out of date, so it fails.")
    assert changeable(model.requests[0])["edit"] == ["n.py", "test_n.py"]


@pytest.mark.parametrize(
    ("prompt", "code", "may_finish"),
    [
        ("two tests are red since the merge", ONE, False),
        ("The tests no longer fail, thanks.", ONE + TWO, True),
        ("The suite stopped passing. Can you deal with it?", ONE, False),
        ("The tests fail. Why?", ONE, True),
        ("The tests fail. Is that expected?", ONE, True),
    ],
)
def test_a_report_of_failing_tests_is_an_order_if_they_do_fail(workspace, model, run_turn, prompt, code, may_finish):
    workspace.commit({"n.py": code, "test_n.py": TESTS})
    model.script("Done.")
    run_turn(prompt)
    assert ("finish" in choices(model.requests[0])) is may_finish


def test_an_old_value_is_followed_into_each_file_that_the_task_names(workspace, model, run_turn):
    workspace.commit(dict.fromkeys(["a.ini", "b.ini", "history.txt"], "port = 8080\n"))
    change = {"old_string": "8080", "new_string": "9090"}
    model.script(chooses("edit", path="a.ini", **change), chooses("edit", path="b.ini", **change), FINISH)
    run_turn("Change the port from 8080 to 9090 in a.ini and b.ini.")
    assert changeable(model.requests[1])["edit"] == ["b.ini"]
    assert ["finish" in choices(request) for request in model.requests] == [False, False, True]
