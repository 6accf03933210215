import difflib
import random
import stat

import pytest

from luxe_core import Decision, ToolError, ToolStarted
from luxe_files.hunks import apply_hunks
from luxe_files.patch_format import parse_patch
from luxe_testkit import ScriptedUser, call

TWINS = "class A:\n    def f(self):\n        return 1\n\nclass B:\n    def f(self):\n        return 1\n"
SECOND_CHANGED = TWINS.removesuffix("1\n") + "2\n"


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def test_one_patch_adds_changes_moves_and_deletes_and_one_undo_takes_it_back(workspace, model, run_turn, luxe):
    workspace.write("run.sh", "echo one\n").chmod(0o755)
    workspace.commit({"a.txt": "one\ntwo\n", "gone.txt": "x\n"})
    text = patch(
        "*** Add File: new/b.txt\n+hello\n+",
        "*** Update File: a.txt\n@@\n one\n-two\n+2",
        "*** Update File: run.sh\n*** Move to: bin/run.sh\n@@\n-echo one\n+echo 1",
        "*** Delete File: gone.txt",
    )
    model.script(call("apply_patch", input=text), "Done.")
    turn = run_turn()
    assert turn.results[0].text == "Created new/b.txt.\nEdited a.txt.\nMoved run.sh to bin/run.sh.\nDeleted gone.txt."
    assert turn.of(ToolStarted)[0].summary == "new/b.txt, a.txt, run.sh, gone.txt"
    assert "apply_patch" not in model.requests[0].tool_names
    assert [workspace.read(name) for name in ("new/b.txt", "a.txt", "bin/run.sh")] == [
        "hello\n\n",
        "one\n2\n",
        "echo 1\n",
    ]
    assert stat.S_IMODE((workspace.path / "bin/run.sh").stat().st_mode) == 0o755
    assert not (workspace.path / "run.sh").exists() and not (workspace.path / "gone.txt").exists()
    assert luxe("undo", "--yes").returncode == 0
    assert workspace.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        (TWINS, "@@ class B:\n-        return 1\n+        return 2", SECOND_CHANGED),
        (TWINS, "@@ class B\n@@ \t def f(self):\n-        return 1\n+        return 2", SECOND_CHANGED),
        (TWINS, "@@\n-        return 1\n+        return 2\n*** End of File", SECOND_CHANGED),
        (TWINS, "@@ class B:\n class B:\n     def f(self):\n-        return 1\n+        return 2", SECOND_CHANGED),
        (TWINS, "@@\n-        return 1\n+        return 2\n" * 2, TWINS.replace("1", "2")),
        ("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"),
        ("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C", "A\nb\nC\n"),
        ("a\nb\nc\n", "@@\n-a\n+A\n\n@@\n-c\n+C\n", "A\nb\nC\n"),
        ("a\n\nb\n", " a\n\n-b\n+c", "a\n\nc\n"),
        ("a\nb\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c", "a\nc\n"),
        ("a\nb\n", "@@ a\n+x", "a\nx\nb\n"),
        ("a\nb\n", "@@\n+x", "a\nb\nx\n"),
        ("", "@@\n+x", "x\n"),
        ("a\nb", "@@\n-b\n+c\n+d", "a\nc\nd"),
        ("a\n", "@@\n-a", ""),
        ("xa\na\n", "@@\n-a\n+b", "xa\nb\n"),
        ("\ufeffa\r\nb\r\n", "@@\n a\n+x\n b", "\ufeffa\r\nx\r\nb\r\n"),
        ("# a — b  \n\tx()\n", "@@\n # a - b\n-    x()\n+    y(1 - 2)", "# a — b  \n\ty(1 - 2)\n"),
        ("*** End Patch\nb\n", "@@\n *** End Patch\n-b\n+c", "*** End Patch\nc\n"),
    ],
)
def test_hunks_find_their_place(workspace, use_tool, before, hunks, after):
    workspace.write("f.txt", before)
    result = use_tool("apply_patch", input=patch("*** Update File: f.txt", hunks))
    assert not result.is_error, result.text
    assert workspace.read("f.txt") == after


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("*** Update File: f.py\n@@\n-        return 1\n+        return 2", "at lines 3, 7"),
        ("*** Update File: f.py\n@@\n-class C:\n+class D:", "\tclass B:"),
        ("*** Update File: f.py\n@@ class B:\n-class A:\n+class D:", 'not after "class B:"'),
        ("*** Update File: f.py\n@@\nclass A:\n+x", "must start with a space"),
        ("*** Update File: f.py", "changes nothing"),
        ("*** Update File: src/f.py\n@@\n-a\n+b", 'Did you mean "f.py"'),
        ("*** Update File: f.py\n*** Move to: other.txt", "other.txt exists"),
        ("*** Delete File: link", "symbolic link"),
        ("*** Delete File: missing", "does not exist"),
        ("*** Add File: b.txt\nhello", "must start with +"),
        ("*** Add File: f.py/b.txt\n+hello", "f.py is a file"),
        ("*** Add File: locked.txt\n+hello", "read-only"),
        ("*** Add File: .git/config\n+hello", "Refused"),
    ],
)
def test_a_patch_that_fails_anywhere_changes_nothing(workspace, use_tool, section, said):
    workspace.write("locked.txt", "x").chmod(0o444)
    (workspace.path / "link").symlink_to("f.py")
    workspace.commit({"f.py": TWINS, "other.txt": "x"})
    result = use_tool("apply_patch", input=patch("*** Add File: first.txt\n+x", section))
    assert result.is_error and said in result.text
    assert workspace.git("status", "--porcelain") == ""


def test_a_cut_off_patch_is_refused_and_a_wrapped_one_is_taken(workspace, use_tool):
    assert "cut off" in use_tool("apply_patch", input="*** Begin Patch\n*** Add File: a\n+x").text
    use_tool("apply_patch", input="```\n" + patch("*** Add File: a\n+x") + "\n```\n")
    assert workspace.read("a") == "x\n"


def test_sections_on_one_file_add_up_and_a_syntax_error_is_reported(workspace, use_tool):
    workspace.write("a.py", "x = 1\n")
    sections = ("*** Delete File: a.py", "*** Add File: a.py\n+y = (1)", "*** Update File: a.py\n-y = (1)\n+y = (1")
    assert "syntax error" in use_tool("apply_patch", input=patch(*sections)).text
    assert workspace.read("a.py") == "y = (1\n"


def test_modes_judge_a_patch_as_they_do_an_edit(workspace, model, run_turn):
    workspace.write("a.txt", "one\n")
    change = call("apply_patch", input=patch("*** Update File: a.txt\n-one\n+two"))
    model.script(change, "Done.", change, "Done.")
    assert run_turn(mode="explore").results[0].refused
    user = ScriptedUser(Decision(allowed=False))
    assert run_turn(mode="approve", user=user).results[0].refused
    assert "-one\n+two" in user.approvals[0].preview
    assert workspace.read("a.txt") == "one\n"


def test_any_diff_gives_its_new_text_or_is_refused_as_unclear():
    chance, applied = random.Random(1), 0
    words = ["", "}", "  pass", *(f"line {number}" for number in range(12))]
    for _ in range(500):
        old = chance.choices(words, k=chance.randint(1, 60))
        new = [chance.choice(words) if chance.random() < 0.1 else line for line in old if chance.random() < 0.95]
        hunks = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        try:
            (section,) = parse_patch(patch("*** Update File: f", *hunks))
            result = apply_hunks("".join(f"{line}\n" for line in old), section.hunks)
        except ToolError as error:
            assert "more than one place" in str(error) or old == new
            continue
        applied += 1
        assert result.splitlines() == new
    assert applied > 400
