"""With nobody there, a guided model's command destroys a file only if the message orders that."""

import json

import pytest

from luxe_testkit import call

ODD = "a.py has something odd, remove it"
FILES = {"a.py": "one = 1\n", "b.py": "two = 2\n"}


@pytest.fixture
def changed_by(workspace, model, run_turn):
    """The files that are changed or gone once the model has tried some commands."""

    def run(prompt, *commands, need="edit"):
        workspace.config(profile={"use": "guided"})
        for name, text in FILES.items():
            workspace.write(name, text)
        model.script(json.dumps({"needs": need}), *(call("bash", command=one) for one in commands), "Done.")
        run_turn(prompt)
        left = {path.name: path.read_text() for path in workspace.path.glob("*.*") if path.is_file()}
        return [name for name in FILES if left.get(name) != FILES[name]]

    return run


def test_it_cannot_write_over_a_file_unasked(changed_by):
    commands = ["grep -v odd a.py > a.py", "cat >a.py <<'X'\nit's\nX", "echo x | tee a.py", "cp b.py a.py && ls"]
    assert changed_by(ODD, *commands) == []


def test_it_writes_over_what_was_ordered_and_over_its_own_log(changed_by, workspace):
    commands = ["echo 1 > run.log", "echo 2 > run.log 2>&1", "echo 3 > a.py", "echo 4 > b.py"]
    assert changed_by("Save what b.py prints to a.py.", *commands) == ["a.py"]
    assert workspace.read("run.log") == "2\n"


@pytest.mark.parametrize(
    ("prompt", "command", "need", "changed"),
    [
        ("Don't delete a.py, only its last line.", "rm a.py", "delete", []),
        ("Empty files crash it. Fix that.", ": > a.py", "fix", []),
        ("Empty all the files.", ": > a.py", "edit", ["a.py"]),
        ("Delete a.py.", "rm a.py b.py", "delete", []),
        ("Delete a.py and b.py.", "rm -f a.py b.py", "delete", ["a.py", "b.py"]),
    ],
)
def test_only_a_real_order_counts_and_only_for_its_own_files(changed_by, prompt, command, need, changed):
    assert changed_by(prompt, command, need=need) == changed
