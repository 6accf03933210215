import os
import random
import stat

import pytest

from luxe_core import Decision, ToolError, hookimpl
from luxe_files.matching import replace
from luxe_testkit import Reply, ScriptedUser, ToolCall, call

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        pytest.param(b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n", id="crlf"),
        pytest.param(b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n", id="crlf, one line becomes two"),
        pytest.param(b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n", id="crlf sent for lf"),
        pytest.param(b"a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\nd\n", id="mixed endings"),
        pytest.param(BOM + b"a\nb\n", "a", "x", BOM + b"x\nb\n", id="bom"),
        pytest.param(b"caf\xe9\nx = 1\n", "x = 1", "x = 2", b"caf\xe9\nx = 2\n", id="cp1252 elsewhere"),
        pytest.param(
            b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n", id="cp1252 as read shows it"
        ),
        pytest.param(b"caf\xe9 = 1\n", "café = 1", "café = 2", b"caf\xe9 = 2\n", id="cp1252 as guessed"),
        pytest.param(b"a\nb", "b", "c", b"a\nc", id="no final newline"),
        pytest.param(
            b"if a:\n\tb()\n\tc()\n\td( 1 )\n",
            "    b()\n    c()",
            "    b()\n    if e:\n        c()",
            b"if a:\n\tb()\n\tif e:\n\t\tc()\n\td( 1 )\n",
            id="spaces for tabs",
        ),
        pytest.param(
            "say(“hi”)\nn = 1\nsay(“bye”)\n".encode(),
            'say("hi")\nn = 1',
            'say("hi")\nn = 2',
            "say(“hi”)\nn = 2\nsay(“bye”)\n".encode(),
            id="straight quotes for curly",
        ),
        pytest.param(b"a  \nb\n", "a\nb", "a\nc", b"a  \nc\n", id="trailing spaces"),
        pytest.param(b"a\nb\nc\n", "b\n", "", b"a\nc\n", id="a line deleted"),
        pytest.param(b"x = 1\n", "1", r"\1 \g<0> $&", b"x = \\1 \\g<0> $&\n", id="replacement syntax is text"),
    ],
)
def test_changes_only_the_span(workspace, use_tool, before, old, new, after):
    path = workspace.write("f.txt", before)
    result = use_tool("edit", path="f.txt", old_string=old, new_string=new)
    assert not result.is_error, result.text
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "said"),
    [
        (b"x\ny\nx\n", "x", "z", "lines 1, 3"),
        (b"aaa\n", "aa", "b", "more than once"),
        (b"\tx = 1\ny\n\tx = 1\n", "    x = 1", "z", "lines 1, 3"),
        (b"one\ntotal = price * count\n", "total = price * amount", "z", "2\ttotal = price * count"),
        (b"a\x0cb\n\xe2\x80\xa8x\nx\n", "x", "z", "lines 2, 3"),
        (b"a\n", "", "z", "empty"),
        (b"caf\xe9\nx\n", "x", "né", "not UTF-8"),
        (b"a\0b", "a", "z", "binary"),
    ],
)
def test_an_unclear_edit_changes_nothing_and_says_why(workspace, use_tool, before, old, new, said):
    path = workspace.write("f.txt", before)
    result = use_tool("edit", path="f.txt", old_string=old, new_string=new)
    assert result.is_error
    assert said in result.text
    assert path.read_bytes() == before


def test_replace_all(workspace, use_tool):
    workspace.write("f.txt", "x\r\ny\r\nx\r\n")
    assert "2 places" in use_tool("edit", path="f.txt", old_string="x", new_string="z", replace_all=True).text
    assert workspace.read("f.txt") == "z\r\ny\r\nz\r\n"


@pytest.mark.parametrize("seed", range(5))
def test_any_edit_leaves_the_bytes_around_it_and_reads_as_asked(seed):
    chance = random.Random(seed)
    words = ["a", "bc", " ", "\t", "é", "\x0c", "\u2028", "“", "\udce9", "\n", "\r\n", "\n", "(", "\\"]
    edited = 0
    for _ in range(300):
        head, middle, tail, new = ("".join(chance.choices(words, k=chance.randint(1, 12))) for _ in range(4))
        text = head + middle + tail
        try:
            result, _ = replace(text, middle.replace("\r\n", "\n"), new, everywhere=False)
        except ToolError:
            continue
        edited += 1
        assert result.startswith(head)
        assert result.endswith(tail)
        assert result.replace("\r\n", "\n") == (head + new + tail).replace("\r\n", "\n")
    assert edited > 200


def test_links_and_mode_survive(workspace, model, run_turn):
    script = workspace.write("run.sh", "one\n")
    script.chmod(0o755)
    os.link(script, workspace.path / "hard.sh")
    target = workspace.write("target.txt", "one\n")
    target.chmod(0o775)
    (workspace.path / "soft.txt").symlink_to("target.txt")
    model.script(
        call("edit", path="run.sh", old_string="one", new_string="two"),
        call("write", path="soft.txt", content="two\n"),
        "Done.",
    )
    run_turn()
    assert workspace.read("hard.sh") == workspace.read("target.txt") == "two\n"
    assert (workspace.path / "soft.txt").is_symlink()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (script, target)] == [0o755, 0o775]


def test_a_read_only_file_is_left_alone(workspace, use_tool):
    workspace.write("f.txt", "one").chmod(0o444)
    assert "read-only" in use_tool("write", path="f.txt", content="two").text
    assert workspace.read("f.txt") == "one"


def test_write_keeps_the_files_endings_and_bom(workspace, use_tool):
    path = workspace.write("f.txt", BOM + b"a\r\n")
    use_tool("write", path="f.txt", content="b\nc\n")
    assert path.read_bytes() == BOM + b"b\r\nc\r\n"


def test_the_users_change_is_not_overwritten_even_after_an_edit_or_a_resume(workspace, model, run_turn):
    path = workspace.write("f.txt", "one\ntwo\n")
    model.script(call("read", path="f.txt"), "Read.")
    session = run_turn().session.id
    times = path.stat()
    workspace.write("f.txt", "one\nTWO\n")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    overwrite = call("write", path="f.txt", content="new")
    edit = call("edit", path="f.txt", old_string="one", new_string="1")
    model.script(overwrite, edit, overwrite, call("read", path="f.txt"), overwrite, "Done.")
    results = run_turn(resume=session).results
    assert [result.is_error for result in results] == [True, False, True, False, False]
    assert "changed since you read it" in results[0].text


def test_a_touched_file_may_be_overwritten(workspace, model, run_turn):
    path = workspace.write("f.txt", "one")
    model.script(
        call("read", path="f.txt"),
        lambda _: os.utime(path, (1, 1)) or call("write", path="f.txt", content="2"),
        "Done.",
    )
    run_turn()
    assert workspace.read("f.txt") == "2"


def test_changes_in_one_reply_run_in_order(workspace, model, run_turn):
    calls = [
        ToolCall("write", {"path": "f.txt", "content": "a"}),
        ToolCall("edit", {"path": "f.txt", "old_string": "a", "new_string": "b"}),
        ToolCall("read", {"path": "f.txt"}),
        ToolCall("edit", {"path": "f.txt", "old_string": "b", "new_string": "c"}),
    ]
    model.script(Reply(tool_calls=calls), "Done.")
    assert run_turn().results[2].text == "1\tb"
    assert workspace.read("f.txt") == "c"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.py", "x = (1)", "x = (1"),
        ("a.json", "[1]", "[1"),
        ("a.js", "f(<b>{1}</b>);", "f(<b>{1}</b>;"),
        ("a.ts", "let a = <T>f(1);", "let a = f(1;"),
        ("a.go", "package a\nvar x = f(1)\n", "package a\nvar x = f(1\n"),
        ("a.rs", "fn a() { f(1); }", "fn a() { f(1; }"),
        ("a.toml", "a = [1]", "a = [1"),
    ],
)
def test_only_a_new_syntax_error_is_reported(workspace, use_tool, name, good, bad):
    workspace.write(name, good)
    assert "syntax error" in use_tool("edit", path=name, old_string=good, new_string=bad).text
    assert "syntax error" not in use_tool("edit", path=name, old_string="1", new_string="2").text


def test_an_approval_shows_the_diff_with_real_line_numbers(workspace, model, run_turn):
    workspace.write("f.txt", "".join(f"line {number}\n" for number in range(1, 101)))
    model.script(call("edit", path="f.txt", old_string="line 50\n", new_string="fifty\n"), "Done.")
    user = ScriptedUser(Decision(allowed=True))
    (result,) = run_turn(mode="approve", user=user).results
    assert "@@ -47,7 +47,7 @@\n line 47\n line 48\n line 49\n-line 50\n+fifty\n line 51" in result.diff
    assert user.approvals[0].preview == result.diff


def test_several_edits_are_all_made_or_none(workspace, use_tool):
    workspace.write("f.txt", "a\nb\n")
    first = {"old_string": "a", "new_string": "x"}
    failed = use_tool("edit", path="f.txt", edits=[first, {"old_string": "c", "new_string": "y"}])
    assert failed.text.startswith("Edit 2 of 2 failed, so none was made.")
    assert workspace.read("f.txt") == "a\nb\n"
    use_tool("edit", path="f.txt", edits=[first, {"old_string": "x\nb", "new_string": "x\ny"}])
    assert workspace.read("f.txt") == "x\ny\n"


def test_new_text_is_written_as_it_was_sent_after_a_loose_match(workspace, use_tool):
    workspace.write("f.sh", "# total — tax\necho “$1”\n")
    use_tool("edit", path="f.sh", old_string='# total - tax\necho "$1"', new_string='# total - tax\necho "$1 - $2"')
    assert workspace.read("f.sh") == '# total — tax\necho "$1 - $2"\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_replace_all_keeps_up_with_a_large_file(workspace, use_tool, ending):
    """Work that grew with the square of the size would take hours here."""
    workspace.write("f.txt", f"old = 1;{ending}" * 100_000)
    assert "100000 places" in use_tool("edit", path="f.txt", old_string="old", new_string="new", replace_all=True).text
    assert workspace.read("f.txt") == f"new = 1;{ending}" * 100_000


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le", "utf-32", "shift_jis"])
def test_a_file_in_another_encoding_is_never_recoded(workspace, model, run_turn, encoding):
    content = ("名前\nx\n" if encoding == "shift_jis" else "café\nx\n").encode(encoding)
    path = workspace.write("f.txt", content)
    model.script(
        call("read", path="f.txt"),
        call("write", path="f.txt", content="caf\ufffd\ny\n"),
        call("edit", path="f.txt", old_string="x", new_string="\ufffdé"),
        call("apply_patch", input="*** Begin Patch\n*** Add File: f.txt\n+café\n*** End Patch"),
        "Done.",
    )
    assert [result.is_error for result in run_turn().results[1:]] == [True, True, True]
    assert path.read_bytes() == content


class FormatsAsWritten:
    @hookimpl
    def luxe_rewrite_file(self, content):
        return content.upper()


class FormatsAfterwards:
    @hookimpl
    def luxe_after_tool(self, call):
        path = call.path("f.txt")
        path.write_text(path.read_text().upper())


@pytest.mark.parametrize("formatter", [FormatsAsWritten, FormatsAfterwards])
def test_a_formatters_change_is_part_of_the_edit(workspace, model, run_turn, formatter):
    model.script(
        call("write", path="f.txt", content="one\n"),
        call("edit", path="f.txt", old_string="ONE", new_string="two"),
        call("apply_patch", input="*** Begin Patch\n*** Update File: f.txt\n-TWO\n+three\n*** End Patch"),
        call("write", path="f.txt", content="four\n"),
        "Done.",
    )
    for result in run_turn(plugins=[formatter()]).results:
        assert not result.is_error and "reformatted" in result.text
    assert workspace.read("f.txt") == "FOUR\n"


def test_half_of_a_two_byte_character_is_never_replaced(workspace, use_tool):
    content = "表示 a\\b\n".encode("shift_jis")  # the first character ends in the byte of a backslash
    path = workspace.write("f.txt", content)
    assert (
        "middle of a character"
        in use_tool("edit", path="f.txt", old_string="\\", new_string="/", replace_all=True).text
    )
    use_tool("edit", path="f.txt", old_string="a\\", new_string="a/")
    assert path.read_bytes().decode("shift_jis") == "表示 a/b\n"
