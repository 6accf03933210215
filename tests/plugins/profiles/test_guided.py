"""The guided profile. The model is scripted, and replies as a server that holds it to the schema would."""

import json

import jsonschema
import pytest
from attrs import evolve

from luxe_core import Decision, Output, TextDelta, hookimpl, tool
from luxe_testkit import Failure, Reply, ScriptedUser, call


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


def needs(need):
    def step(request):
        jsonschema.validate({"needs": need}, schema(request))
        return json.dumps({"needs": need})

    return step


def drafts(path, text, tool="edit"):
    """The two rounds in which a short file is chosen and written out."""
    return chooses(tool, path=path), f"Here it is:\n\n```text\n{text}```"


ANSWER, EDIT, FIX = needs("answer"), needs("edit"), needs("fix")
FINISH = chooses("finish", answer="Done.")
ONE = "def one():\n    return 1\n"
TWO = "def two():\n    return 2\n"
NEW_ONE = "def one():\n    return 11\n"
THREE = "def three():\n    return 3\n"
LONG = "".join(f"# Note {number} makes this file too long to draft.\n" for number in range(30))
TESTS = "import n\n\ndef test_two():\n    assert n.two() == 2\n"


def calls_made(turn):
    return [result.name for result in turn.results if result.name != "intend"]


def may_finish(model):
    """For each request that offered a choice of calls, whether finishing was among them."""
    return ["finish" in choices(request) for request in choosing(model)]


def choosing(model):
    return [one for one in model.requests if "response_format" in one.body and "anyOf" in schema(one)]


def changeable(request):
    return choices(request)["edit"]["properties"]["path"]["enum"]


def test_a_small_project_is_read_first_and_the_user_sees_no_json(workspace, model, run_turn):
    workspace.write("app.ini", "port = 7001\n")
    model.script(ANSWER, chooses("finish", answer="It is 7001."))
    turn = run_turn("Which port is it on?")
    assert (calls_made(turn), turn.end.text) == (["read"], "It is 7001.")
    assert "".join(delta.text for delta in turn.of(TextDelta)) == "It is 7001."
    request = model.requests[1]
    assert turn.session.usage()["requests"] == 2
    assert "intend" not in json.dumps(request.body)
    assert "port = 7001" in request.results[0]
    assert not {"read", "grep", "test"} & set(choices(request))


def test_in_a_larger_project_only_the_likely_files_are_read(workspace, model, run_turn):
    for number in range(30):
        workspace.write(f"src/part_{number}.py", f"def part_{number}():\n    return 'the value'\n")
    workspace.write("src/net.py", "UPLOAD_TIMEOUT = 30\n")
    workspace.write("docs/notes.md", "Some notes.\n")
    model.script(ANSWER, FINISH, ANSWER, FINISH)
    turn = run_turn("What is the upload timeout? See notes.md.", "Thanks, and the value?")
    texts = [result.text for result in turn.results if result.name == "read"]
    assert len(texts) <= 4
    assert ["UPLOAD_TIMEOUT" in texts[-2], "Some notes" in texts[-1]] == [True, True]


def test_of_a_long_file_it_gets_the_part_that_matters_and_cannot_overwrite_the_rest(workspace, model, run_turn):
    text = "".join(f"def step_{number}():\n    return {number}\n\n\n" for number in range(400))
    workspace.write("steps.py", text)
    model.script(ANSWER, call("write", path="steps.py", content="def step_300():\n    return 0\n"), FINISH)
    excerpt = run_turn("Is step_300 right?").results[1].text
    assert ("def step_300" in excerpt, "def step_1(" in excerpt) == (True, False)
    assert workspace.read("steps.py") == text


def test_what_may_not_be_read_is_not_read_for_it(workspace, model, run_turn):
    workspace.config(profile={"use": "guided"}, permissions={"read": {"private.txt": "deny"}})
    workspace.write("private.txt", "hunter2")
    workspace.write(".hidden", "hunter3")
    model.script(ANSWER, FINISH)
    assert not calls_made(run_turn("What is in private.txt?"))
    assert "hunter" not in model.requests[1].text


def test_it_cannot_finish_while_the_tests_fail_and_they_run_after_each_change(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "test_n.py": TESTS})
    model.script(FIX, *drafts("n.py", "def two():\n    return 3\n"), *drafts("n.py", TWO), FINISH)
    turn = run_turn("Die Tests sind rot.")
    assert calls_made(turn) == ["test", "read", "read", "write", "test", "write", "test"]
    assert (workspace.read("n.py"), turn.end.text) == (f"{ONE}\n\n{TWO}", "Done.")
    assert [changeable(request) for request in choosing(model)[:2]] == [["n.py"], ["n.py"]]
    assert ["The tests need two," in request.last for request in choosing(model)] == [True, False, False]
    assert may_finish(model) == [False, False, True]
    assert [request.body["temperature"] for request in choosing(model)] == [0.1, 0.6, 0.1]


def test_a_test_that_the_user_calls_wrong_may_be_changed_and_a_command_may_mend_it(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "test_n.py": TESTS})
    model.script(FIX, chooses("bash", command="sed -i 's/two() == 2/one() == 1/' test_n.py"), FINISH)
    assert calls_made(run_turn("test_two is out of date, so it fails.")) == ["test", "read", "read", "bash", "test"]
    assert changeable(model.requests[1]) == ["n.py", "test_n.py"]


@pytest.mark.parametrize(
    ("prompt", "need", "is_free"),
    [
        ("the port is all wrong", "fix", False),
        ("Why is the port 81? Make it 80.", "edit", False),
        ("curious what ls prints", "run", False),
        ("How do I set the port?", "edit", True),
        ("The port is wrong. Don't change anything yet.", "fix", True),
        ("Thanks.", "answer", True),
    ],
)
def test_it_is_held_to_what_it_says_the_prompt_needs(model, run_turn, prompt, need, is_free):
    model.script(needs(need), "Done.")
    run_turn(prompt)
    assert may_finish(model) == [is_free]


def test_where_it_can_only_answer_it_is_not_asked_what_is_needed(model, run_turn):
    model.script(FINISH, FINISH)
    assert run_turn("Set the port to 80.", flags={"mode": "explore"}).end.text == "Done."
    assert run_turn("Fix it.", tools=["read"]).end.text == "Done."


def test_it_may_stop_after_a_refusal_or_many_tries_but_claims_nothing(workspace, model, run_turn):
    unchanged = "Done.\n\nLuxe saw no change to any file in this turn."
    workspace.config(profile={"use": "guided"}, permissions={"bash": {"touch *": "deny"}})
    model.script(EDIT, chooses("bash", command="touch a"), FINISH)
    assert run_turn("Create a.txt.").end.text == unchanged
    model.script(EDIT, *(chooses("bash", command=f"exit {code}") for code in range(1, 11)), FINISH)
    assert run_turn("Create a.txt.").end.text == unchanged


def test_a_session_with_a_concluding_tool_builds_and_then_ends_through_it(model, run_turn):
    @tool(effects=lambda: [], concludes=True)
    def hand_in() -> Output:
        """Hand in the work."""
        return Output("Taken.", ends_turn=True)

    model.script(*drafts("a.txt", "a\n", "write"), chooses("hand_in"))
    assert run_turn(extra_tools=[hand_in]).end.reason == "tool"
    assert [{"finish", "hand_in"} & set(choices(request)) for request in choosing(model)] == [set(), {"hand_in"}]


def test_a_tool_that_it_calls_in_circles_is_withheld(model, run_turn):
    model.script(ANSWER, chooses("bash", command="echo a"), chooses("bash", command="echo a"), FINISH)
    run_turn()
    assert ["bash" in choices(request) for request in choosing(model)] == [True, True, False]


def test_a_rename_is_followed_to_its_other_uses(workspace, model, run_turn):
    workspace.commit({"a.py": "def old():\n    pass\n", "b.py": f"from a import old\n\nold()\n{LONG}"})
    rename = chooses("edit", path="b.py", old_string="old", new_string="new")
    model.script(EDIT, *drafts("a.py", "def new():\n    pass\n"), rename, FINISH)
    run_turn("old is a poor name, and I prefer new")
    assert workspace.read("a.py") == "def new():\n    pass\n"
    assert workspace.read("b.py") == f"from a import new\n\nnew()\n{LONG}"
    assert (changeable(choosing(model)[1]), may_finish(model)) == (["b.py"], [False, False, True])


def test_an_old_value_is_followed_into_each_file_that_the_task_names(workspace, model, run_turn):
    workspace.commit(dict.fromkeys(["dev.ini", "live.ini", "history.txt"], "port = 8080\n"))
    model.script(EDIT, *drafts("dev.ini", "port = 9090\n"), *drafts("live.ini", "port = 9090\n"), FINISH)
    run_turn("dev and live should be on 9090, not 8080")
    assert (changeable(choosing(model)[1]), may_finish(model)) == (["live.ini"], [False, False, True])


CLASS = "class A:\n    def one(self):\n        return 1\n\n    def two(self):\n        return 2\n"
NOTED = 'def one():\n    """The unit."""\n    # Ask first\n    return 1  # by law\n'
INI = "[web]\nport = 80\nhost = example.com\ntls = on\n"
README = "# A\n\n```sh\nmake\n```\n"


@pytest.mark.parametrize(
    ("name", "before", "prompt", "reply", "after"),
    [
        ("n.py", f"{ONE}\n\n{TWO}", "Fix one.", f"```python\n# n.py\n{NEW_ONE}```\nDone.", f"{NEW_ONE}\n\n{TWO}"),
        ("n.py", f"{ONE}\n\n{TWO}", "We need three.", THREE, f"{ONE}\n\n{TWO}\n\n{THREE}"),
        ("n.py", f"{ONE}\n\n{TWO}", "Remove two.", ONE, ONE),
        ("n.py", CLASS, "Fix one.", "def one(self):\n    return 11", CLASS.replace("1", "11")),
        ("a.ini", "[a]\r\nx = 1\r\ny = 2", "x is 5.", "[a]\nx = 5\ny = 2\n", "[a]\r\nx = 5\r\ny = 2"),
        ("n.py", "MAX = 3\nMIN = 1\n", "MAX is 7.", "MAX = 7", "MAX = 3\nMIN = 1\n"),
        ("n.py", CLASS, "Fix one.", "class A:\n    def one(self):\n        return 11", CLASS),
        ("a.md", README, "Sign it.", f"```markdown\n{README}\nBy me.\n```", f"{README}\nBy me.\n"),
        ("a.md", README, "Sign it.", f"{README}\nBy me.", f"{README}\nBy me.\n"),
        ("n.py", ONE, "Fix one.", Reply("```python\ndef one():\n    ret", cut=True), ONE),
        ("n.py", ONE, "Fix one.", f"{NEW_ONE}\nI have fixed n.py.", NEW_ONE),
        ("n.py", ONE, "Fix one.", f"n.py:\n{NEW_ONE}", NEW_ONE),
        ("n.py", NOTED, "Fix one.", NEW_ONE, NOTED.replace("1", "11")),
        ("n.py", NOTED, "Drop the comments.", ONE, ONE),
        (
            "a.ini",
            f"; Ask first\n{INI}",
            "port is 81.",
            INI.replace("80", "81"),
            f"; Ask first\n{INI.replace('80', '81')}",
        ),
        ("a.ini", INI, "port is 81.", INI.replace("80", "81").replace("tls = on\n", ""), INI),
        (
            "a.ini",
            INI,
            "port is 81, no tls.",
            "[web]\nport = 81\nhost = example.com",
            "[web]\nport = 81\nhost = example.com\n",
        ),
        ("n.py", 'a = "x # y"\nb = 7 // 2\n', "Mend.", 'a = "x, y"\nb = 7 / 2\n', 'a = "x, y"\nb = 7 / 2\n'),
        ("n.py", ONE, "Fix one.", "I cannot tell what is wrong with it.", ONE),
    ],
)
def test_a_draft_loses_nothing_that_it_leaves_out(workspace, model, run_turn, name, before, prompt, reply, after):
    path = workspace.write(name, before.encode())
    model.script(EDIT, chooses("edit", path=name), reply, "Done.")
    turn = run_turn(prompt)
    assert path.read_bytes().decode() == after
    assert "".join(delta.text for delta in turn.of(TextDelta)) == "Done."


def test_after_an_edit_that_missed_it_picks_one_of_the_files_lines(workspace, model, run_turn):
    workspace.write("a.ini", f"on = true\nup = true\n{LONG}")
    model.script(
        EDIT,
        chooses("edit", path="a.ini", old_string="true", new_string="false"),
        chooses("edit", path="a.ini", old_string="up = true", new_string="up = false"),
        FINISH,
    )
    run_turn("Turn up off.")
    assert choices(model.requests[2])["edit"]["properties"]["old_string"]["enum"][:2] == ["on = true", "up = true"]
    assert workspace.read("a.ini") == f"on = true\nup = false\n{LONG}"


@pytest.mark.parametrize(
    ("before", "step", "after"),
    [
        ("a\nb\nb\n", chooses("append", path="f.txt", text="c"), "a\nb\nb\nc\n"),
        ("a\nb", chooses("append", path="f.txt", text="c\n"), "a\nb\nc\n"),
    ],
)
def test_lines_are_added_to_the_end_of_a_long_file(workspace, model, run_turn, before, step, after):
    workspace.write("f.txt", LONG + before)
    model.script(EDIT, step, FINISH)
    run_turn()
    assert workspace.read("f.txt") == LONG + after


def test_appending_shows_the_model_nothing_that_a_plugin_hid(workspace, model, run_turn):
    class Redactor:
        @hookimpl
        def luxe_rewrite_result(self, result):
            return evolve(result, text=result.text.replace("CUST-1", "[customer]"))

    workspace.write("f.txt", "a\nCUST-1\n")
    model.script(ANSWER, chooses("append", path="f.txt", text="c"), FINISH)
    run_turn(plugins=[Redactor()])
    assert "CUST-1" not in json.dumps(model.requests[-1].body)


def test_a_file_that_it_has_not_seen_is_read_instead_of_overwritten(workspace, model, run_turn):
    workspace.write(".gitignore", "build/\n")
    model.script(ANSWER, chooses("write", path=".gitignore"), FINISH)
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
    model.script(ANSWER, FINISH)
    run_turn()
    assert model.requests[0].body["temperature"] == 0.9


def test_a_crash_is_seen_before_it_is_fixed_and_the_command_runs_again(workspace, model, run_turn):
    workspace.write("job.sh", "echo job.sh:2 failed\nexit 3\n")
    model.script(
        FIX, chooses("bash", command="sh job.sh"), *drafts("job.sh", "echo job.sh:2 is fine\nexit 0\n"), FINISH
    )
    assert calls_made(run_turn("job.sh crashes. Fix it.")) == ["read", "bash", "write", "bash"]
    assert "this line of job.sh: `exit 3`" in choosing(model)[1].last
    assert [sorted({"edit", "finish"} & set(choices(request))) for request in choosing(model)] == [
        [],
        ["edit"],
        ["finish"],
    ]


def test_a_local_server_that_is_set_to_responses_is_guided_all_the_same(workspace, model, run_turn):
    workspace.models(
        providers={"scripted": {"api": "openai-responses", "base_url": f"{model.url}/v1"}},
        models={"scripted/m": {"context_window": 9000, "is_local": True}},
    )
    model.script(ANSWER, FINISH)
    assert run_turn().end.text == "Done."


def test_a_file_is_moved_and_not_typed_out_again(workspace, model, run_turn):
    workspace.write("a.py", ONE)
    model.script(needs("move"), chooses("bash", command="mv a.py b.py"), FINISH)
    assert run_turn("a.py should be called b.py").end.text == "Done."
    assert set(choices(model.requests[1])) == {"bash", "edit"}


@pytest.mark.parametrize(
    "prompt", ["nobody calls one, get rid of it", "Remove the print from a.py.", "a.py hat one, weg damit"]
)
def test_it_is_not_led_to_delete_a_file_for_the_sake_of_a_line(workspace, model, run_turn, prompt):
    workspace.write("a.py", ONE)
    model.script(needs("delete"), "Done.")
    run_turn(prompt)
    assert "edit to change a file" in model.requests[1].last


@pytest.mark.parametrize(
    ("prompt", "need", "is_kept"),
    [
        ("a.py can go", "delete", False),
        ("Please delete the old `a.py`.", "delete", False),
        ("Remove all the .py files in this folder.", "delete", False),
        ("a.py has a print, remove it", "delete", True),
        ("a.py has something odd, remove it", "delete", True),
        ("a.py has something odd, remove it", "move", True),
        ("a.py hat etwas Komisches, weg damit", "delete", True),
        ("Remove a.py's last line.", "delete", True),
        ("a.py: remove console.log", "delete", True),
        ("Tidy a.py.", "edit", True),
    ],
)
def test_with_nobody_there_it_deletes_a_file_only_if_told_to(workspace, model, run_turn, prompt, need, is_kept):
    workspace.write("a.py", f"{ONE}print(1)\n")
    model.script(needs(need), chooses("bash", command="rm a.py"), FINISH)
    run_turn(prompt)
    assert (workspace.path / "a.py").exists() == is_kept


ODD = "a.py has something odd, remove it"
EMPTYING_COMMANDS = [
    ": > a.py",
    "ls && >./a.py",
    'echo -n "" > "a.py"',
    "cat /dev/null >a.py",
    "truncate -s 0 *.py",
    "cp /dev/null a.py",
    "sed -i '1,$d' a.py",
    'for f in *.py; do : > "$f"; done',
]


@pytest.mark.parametrize(
    ("prompt", "step", "is_refused"),
    [
        *((ODD, call("bash", command=command), True) for command in EMPTYING_COMMANDS),
        (ODD, call("write", path="a.py", content="\n"), True),
        (ODD, call("edit", path="a.py", old_string=ONE.strip(), new_string=""), True),
        ("Do not empty a.py.", call("write", path="a.py", content=""), True),
        (ODD, call("edit", path="a.py", old_string="    return 1\n", new_string=""), False),
        (ODD, call("bash", command=': > new.py; echo "" >> a.py; echo "$PWD" > b.txt; ls &> /dev/null'), False),
        ("Empty a.py.", call("bash", command=": > a.py"), False),
        ("Delete everything in a.py.", call("write", path="a.py", content=""), False),
        ("Remove one() from a.py.", call("write", path="a.py", content=""), False),
    ],
)
def test_with_nobody_there_it_empties_a_file_only_if_told_to(workspace, model, run_turn, prompt, step, is_refused):
    workspace.write("a.py", ONE)
    model.script(EDIT, step, "Done.")
    refusals = [result.text for result in run_turn(prompt).results if result.refused]
    assert ["wants to empty" in text for text in refusals] == ([True] if is_refused else [])
    assert (workspace.read("a.py") == ONE) == is_refused


def test_a_deletion_is_questioned_without_schemas_too(workspace, model, run_turn):
    workspace.write("a.py", ONE)
    removal = (call("bash", command="rm a.py"), "Done.")
    model.script(Failure(400, "unknown field response_format"), *removal, *removal)
    turn = run_turn("a.py has something odd, remove it", "Delete a.py.")
    assert [result.refused for result in turn.results if result.name == "bash"] == [True, False]


def test_the_user_is_asked_before_it_deletes_a_file(workspace, model, run_turn):
    workspace.write("a.py", ONE)
    model.script(needs("delete"), chooses("bash", command="rm a.py"), FINISH)
    user = ScriptedUser(Decision(allowed=False))
    run_turn("a.py has something odd at the end, lose it", user=user)
    assert (len(user.approvals), workspace.read("a.py")) == (1, ONE)


def test_only_the_file_that_it_broke_can_be_changed_next(workspace, model, run_turn):
    workspace.commit({"n.py": ONE, "m.py": TWO})
    model.script(EDIT, *drafts("n.py", ONE.replace("1", "(1")), "Sorry.")
    run_turn("Change it.")
    assert changeable(choosing(model)[1]) == ["n.py"]


@pytest.mark.parametrize(
    ("prompt", "step", "after"),
    [
        ("We need three.", chooses("edit", path="n.py", old_string="def two():", new_string=THREE), [ONE, TWO, THREE]),
        ("two is three now.", chooses("edit", path="n.py", old_string=TWO, new_string=THREE), [ONE, THREE]),
        ("Fix one.", chooses("edit", path="n.py", old_string="def one():", new_string=NEW_ONE), [NEW_ONE, TWO]),
        ("Fix one.", chooses("append", path="n.py", text=NEW_ONE), [NEW_ONE, TWO]),
    ],
)
def test_in_a_long_file_a_whole_function_goes_where_it_was_meant(workspace, model, run_turn, prompt, step, after):
    workspace.write("n.py", f"{LONG}{ONE}\n\n{TWO}")
    model.script(EDIT, step, "Done.")
    run_turn(prompt)
    assert workspace.read("n.py") == LONG + "\n\n".join(after)


def test_a_function_that_takes_anothers_place_keeps_its_comments(workspace, model, run_turn):
    workspace.write("n.py", LONG + NOTED)
    model.script(EDIT, chooses("append", path="n.py", text=NEW_ONE), "Done.")
    run_turn("Fix one.")
    assert workspace.read("n.py") == LONG + NOTED.replace("1", "11")


def test_a_command_that_is_said_to_go_wrong_is_run_first(model, run_turn):
    model.script(FIX, "Done.")
    run_turn("python job.py geht nicht mehr")
    assert set(choices(model.requests[1])) == {"bash"}


def test_a_new_comment_is_no_fix(workspace, model, run_turn):
    workspace.write("n.py", ONE)
    model.script(FIX, *drafts("n.py", ONE.replace("1", "1  # Fixed")), *drafts("n.py", NEW_ONE), FINISH)
    run_turn("one is too small")
    assert may_finish(model) == [False, False, True]


@pytest.mark.parametrize(("prompt", "may_edit"), [("We need a .env.example.", False), ("n.py needs a two.", True)])
def test_a_new_file_that_is_named_is_written_before_any_edit(workspace, model, run_turn, prompt, may_edit):
    workspace.write("n.py", ONE)
    model.script(needs("create"), "Done.")
    run_turn(prompt)
    assert ("edit" in choices(model.requests[1])) == may_edit
