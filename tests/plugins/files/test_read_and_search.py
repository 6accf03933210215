import base64
import os
import shutil

import pytest

from luxe_testkit import call

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def test_read_and_grep_number_lines_alike(workspace, use_tool):
    workspace.write("f.txt", "\ufeffa\x0cb\u2028c\r\nneedle\r\n")
    assert use_tool("read", path="f.txt").text == "1\ta\x0cb\u2028c\n2\tneedle"
    assert use_tool("grep", pattern="needle").text == "f.txt:2:needle"


def test_read_pages(workspace, use_tool):
    workspace.write("f.txt", "".join(f"line {number}\n" for number in range(1, 300_001)))
    assert use_tool("read", path="f.txt", offset=250_000, limit=1).text == (
        "250000\tline 250000\n[More follows: read with offset=250001.]"
    )
    assert "fewer than" in use_tool("read", path="f.txt", offset=300_001).text


def test_a_result_fits_a_small_window(workspace, use_tool):
    workspace.models(models={"scripted/m": {"context_window": 8192}})
    workspace.write("f.txt", "some text on a line\n" * 10_000)
    text = use_tool("read", path="f.txt").text
    assert len(text) < 8192
    assert "offset=" in text


def test_one_huge_line_is_cut_and_says_how_to_get_more(workspace, use_tool):
    with workspace.write("min.js", "x" * 10_000).open("ab") as file:
        file.truncate(4 << 30)
    text = use_tool("read", path="min.js").text
    assert len(text) < 3000
    assert "line cut" in text


@pytest.mark.parametrize("tool", ["read", "write"])
def test_a_fifo_is_refused_at_once(workspace, use_tool, tool):
    os.mkfifo(workspace.path / "pipe")
    assert "pipe" in use_tool(tool, path="pipe", **({"content": "x"} if tool == "write" else {})).text


def test_binary_missing_and_folder(workspace, use_tool):
    workspace.write("src/data.bin", b"\0\1\2")
    assert "binary" in use_tool("read", path="src/data.bin").text
    assert 'Did you mean "data.bin"' in use_tool("read", path="src/date.bin").text
    assert use_tool("read", path="src").text == "data.bin"


def test_an_image_is_read_as_one(workspace, use_tool):
    workspace.write("pixel.png", PIXEL)
    (image,) = use_tool("read", path="pixel.png").images
    assert (image.media_type, base64.b64decode(image.data)) == ("image/png", PIXEL)


@pytest.mark.parametrize("in_git", [True, False])
def test_searches_skip_ignored_files_and_enter_nested_repositories(workspace, use_tool, in_git):
    workspace.commit({".gitignore": "build/\n", "src/a.py": "needle 1\n", "gone.py": ""})
    (workspace.path / "gone.py").unlink()
    for name in ("new é.ts", "build/out.py", "vendor/lib/b.py"):
        workspace.write(name, "needle 2\n")
    workspace.git("init", "--quiet", "vendor/lib")
    if not in_git:
        shutil.rmtree(workspace.path / ".git")
    assert use_tool("glob", pattern="*.{py,ts}").text.split("\n") == ["new é.ts", "src/a.py", "vendor/lib/b.py"]
    assert use_tool("glob", pattern="src/**/*.py").text == "src/a.py"
    found = use_tool("grep", pattern=r"needle \d").text.split("\n")
    assert found == ["new é.ts:1:needle 2", "src/a.py:1:needle 1", "vendor/lib/b.py:1:needle 2"]


def test_an_ignored_folder_is_searched_when_named(workspace, use_tool):
    workspace.commit({".gitignore": "build/\n"})
    workspace.write("build/deep/out.py", "needle\n")
    assert use_tool("grep", pattern="needle", path="build").text == "build/deep/out.py:1:needle"
    assert use_tool("glob", pattern="*.py", path="build").text == "build/deep/out.py"


def test_grep_takes_patterns_as_patterns(workspace, use_tool):
    workspace.write("a.txt", "--open-files-in-pager\n" + "x" * 5000 + "needle\n" + "many\n" * 500)
    assert use_tool("grep", pattern="--open-files").text == "a.txt:1:--open-files-in-pager"
    assert use_tool("grep", pattern="needle", path="a.txt").text.endswith("xneedle")
    assert use_tool("grep", pattern="many").text.endswith("Narrow the pattern or the path.]")
    assert use_tool("grep", pattern="(").is_error


def test_searching_runs_no_program_that_the_repository_names(workspace, use_tool):
    workspace.commit({"a.txt": "needle\n", ".gitattributes": "* filter=x diff=x\n"})
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv"):
        workspace.git("config", key, f"touch {workspace.path}/ran; cat")
    workspace.write("a.txt", "needle again\n")
    assert "a.txt" in use_tool("grep", pattern="needle").text
    assert "a.txt" in use_tool("glob", pattern="*.txt").text
    assert not (workspace.path / "ran").exists()


def test_a_limit_of_zero_is_no_limit(workspace, use_tool):
    workspace.write("a.txt", "one\ntwo\n")
    assert "two" in use_tool("read", path="a.txt", offset=0, limit=0).text


def test_greps_options(workspace, use_tool):
    workspace.commit({"a.py": "one\nNeedle\ntwo\nthree\n", "src/b.py": "needle\n", "src/c.ts": "needle\n"})
    assert use_tool("grep", pattern="needle", glob="*.py").text == "src/b.py:1:needle"
    assert use_tool("grep", pattern="needle", glob="!*.py").text == "src/c.ts:1:needle"
    assert use_tool("grep", pattern="Needle", context=1).text == "a.py-1-one\na.py:2:Needle\na.py-3-two"
    found = use_tool("grep", pattern="needle", glob="*.{py,ts}", ignore_case=True, files_only=True)
    assert found.text == "a.py\nsrc/b.py\nsrc/c.ts"


def test_grep_finds_a_tracked_file_that_gitignore_matches_and_the_end_of_a_crlf_line(workspace, use_tool):
    workspace.commit({"lib/a.js": "needle;\r\n"})
    workspace.commit({".gitignore": "lib/\n"})
    workspace.write("lib/built.js", "needle;\n")
    assert use_tool("grep", pattern="^needle;$").text == "lib/a.js:1:needle;"


def test_a_search_in_a_folder_that_does_not_exist_still_leads_to_the_answer(workspace, use_tool):
    workspace.commit({"app/a.py": "needle\n"})
    assert use_tool("grep", pattern="needle", path="src").text.endswith("searched.]\napp/a.py:1:needle")
    assert use_tool("glob", pattern="*.py", path="src").text.endswith("searched.]\napp/a.py")
    assert 'Did you mean "app/a.py"' in use_tool("read", path="src/a.py").text


@pytest.mark.parametrize(
    ("real", "typed"), [("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"), ("Al’s/cafe\u0301.txt", "Al's/café.txt")]
)
def test_a_name_that_only_looks_the_same_is_found(workspace, use_tool, real, typed):
    workspace.write(real, "found")
    assert use_tool("read", path=typed).text.endswith("1\tfound")


def test_of_two_names_that_look_the_same_neither_is_guessed(workspace, use_tool):
    workspace.write("a\u202fb", "1")
    workspace.write("a\u00a0b", "2")
    assert use_tool("read", path="a b").is_error


def test_grep_takes_a_pattern_that_was_written_for_the_grep_program(workspace, use_tool):
    workspace.write("f.txt", "one(\ntwo\nthree|four\n")
    assert use_tool("grep", pattern=r"one\|two").text.endswith("basic one.]\nf.txt:1:one(\nf.txt:2:two")
    assert use_tool("grep", pattern=r"three\|four").text == "f.txt:3:three|four"
    assert "within one line" in use_tool("grep", pattern=r"two\nthree").text


def test_glob_and_grep_read_a_pattern_alike(workspace, model, run_turn):
    names = ["app/[id]/page.tsx", "app/x.ts", "src/deep/a.py", "test_a.py", "tests/b.py", "{{name}}/c.md"]
    workspace.commit(dict.fromkeys(names, "needle\n"))
    meant = {
        "app/[id]/*.tsx": ["app/[id]/page.tsx"],
        r"app/\[id\]/*.tsx": ["app/[id]/page.tsx"],
        "app/[^a-w].ts": ["app/x.ts"],
        "*.{ts, tsx}": ["app/[id]/page.tsx", "app/x.ts"],
        "*.@(ts|md)": ["app/x.ts", "{{name}}/c.md"],
        "*.ts, *.md": ["app/x.ts", "{{name}}/c.md"],
        "*.ts *.md": ["app/x.ts", "{{name}}/c.md"],
        "*.py,!tests/**": ["src/deep/a.py", "test_a.py"],
        "*.{md}": ["{{name}}/c.md"],
        "src/**.py": ["src/deep/a.py"],
        "test**": ["test_a.py", "tests/b.py"],
        "test*/": ["tests/b.py"],
        "{{name}}/*": ["{{name}}/c.md"],
        "{src/{deep,flat},tests}/*.py": ["src/deep/a.py", "tests/b.py"],
    }
    globs = [call("glob", pattern=pattern) for pattern in meant]
    greps = [call("grep", pattern="needle", glob=pattern, files_only=True) for pattern in meant]
    model.script(*globs, *greps, "Done.")
    assert [result.text.split("\n") for result in run_turn().results] == [*meant.values()] * 2


def test_a_glob_may_name_a_folder_and_greps_path_may_be_a_glob(workspace, use_tool):
    workspace.commit(dict.fromkeys(["src/components/a.ts", "src/b.ts", "c.ts"], "needle\n"))
    assert use_tool("glob", pattern="**/components").text == "src/components/a.ts"
    assert use_tool("grep", pattern="needle", path="src/*.ts").text == "src/b.ts:1:needle"


def test_a_glob_with_too_many_alternatives_is_refused(use_tool):
    assert "over 200 alternatives" in use_tool("glob", pattern="{a,b}" * 40).text
