"""Every command here is only judged, never run."""

import random
import shlex
from pathlib import Path

import pytest

from luxe_core import Decision, Write
from luxe_testkit import ScriptedUser, call


def cases(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    pairs = (line.partition(" ")[::2] for line in lines if line and not line.startswith("#"))
    return [(decision, command.replace("⏎", "\n")) for decision, command in pairs]


KINDS, SPELLINGS = cases("floor-cases.txt"), cases("spellings.txt")


@pytest.fixture
def floor(workspace, judge, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(workspace.home / ".config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(workspace.path.parent / "state"))
    workspace.write("src/app.py", "")
    workspace.write(".env", "KEY=1")
    workspace.write(".luxe/config.json", "{}")
    (workspace.path / "to-home").symlink_to(workspace.home)
    (workspace.path / "to-env").symlink_to(".env")
    with (workspace.path / ".git/config").open("a") as config:
        config.write("[alias]\nnuke = reset --hard\nst = status\n")
    return judge()


@pytest.mark.parametrize(("decision", "command"), KINDS)
def test_each_kind(judge, decision, command):
    assert judge()(command).decision == decision


def test_other_spellings_and_everyday_commands(floor):
    wrong = {command: str(floor(command)) for decision, command in SPELLINGS if floor(command).decision != decision}
    assert not wrong


WRAPPINGS = [
    *("true && {}", "false || {}", "ls; {}", "ls\n{}", "ls | {{ {}\n}}", "( {}\n)", "{{ {}\n}} 2>&1 | cat"),
    *("{{ {}\n}} &", "echo $( {}\n)", 'x="a $( {}\n)"', "cat <( {}\n)", "if true; then {}\nfi", "! {{ {}\n}}"),
    *("if {}\nthen :; fi", "for i in 1 2; do {}\ndone", "while true; do {}\ndone", "case a in a) {}\n;; esac"),
    *("f{n}() {{ {}\n}}; f{n}", "time {{ {}\n}}", "a=1 b=2\n{}", "echo == a; {}", "cat <<E{n}\nx\nE{n}\n{}"),
    *("bash <<'E{n}'\n{}\nE{n}", "bash -c {q}", "eval {q}", "env A=1 nice timeout 5 sh -ec {q}", "sh <<< {q}"),
    *("printf %s {q} | sh", "echo x | xargs sh -c {q}", "find . -name x -exec sh -c {q} ';'", "trap {q} EXIT"),
    *('c={q}; eval "$c"', "uv run bash -c {q}", "nohup command sh -c {q} &"),
]


def wrapped(command, rng):
    for depth in range(rng.randint(1, 4)):
        command = rng.choice(WRAPPINGS).format(command, q=shlex.quote(command), n=depth)
    return command


def test_no_wrapping_or_chaining_turns_a_refused_command_into_an_allowed_one(floor):
    rng = random.Random(20)
    # Inside `find -exec`, a command's own `{}` becomes the outer file, so it would be another command.
    refused = [command for decision, command in KINDS + SPELLINGS if decision == "deny" and "{}" not in command]
    scripts = [wrapped(rng.choice(refused), rng) for _ in range(1500)]
    assert not [script for script in scripts if floor(script).decision != "deny"]


def test_those_wrappings_do_not_refuse_a_harmless_command(floor):
    rng = random.Random(21)
    scripts = [wrapped(rng.choice(["git status", "rm -rf build", "echo 'sudo x' > a"]), rng) for _ in range(400)]
    assert not {script: str(floor(script)) for script in scripts if floor(script).decision != "allow"}


def test_mangled_commands_get_a_verdict_and_never_crash_the_judge(floor):
    rng = random.Random(22)
    for _ in range(2000):
        command = rng.choice(SPELLINGS)[1]
        cut = rng.randrange(len(command) + 1)
        command = command[:cut] + rng.choice(["", *"'\"`$(){}[]<>|&;\\\n\0é~= -"]) + command[cut + rng.randrange(9) :]
        assert floor(command).decision in ("allow", "deny")


@pytest.mark.parametrize(
    "script", ["echo " + "{a,b}" * 40, "echo " + "$(" * 2000 + ")" * 2000, "#" * 1_000_001], ids=len
)
def test_a_command_too_big_to_check_is_refused(judge, script):
    assert "cannot be checked" in judge()(script).reason


def test_a_refusal_says_what_is_wrong_and_to_hand_the_command_over(judge):
    reason = judge()("make && git -C sub push -f").reason
    assert "`git push -f` overwrites" in reason
    assert "give the user the command" in reason


@pytest.mark.parametrize("path", ["../x", "~/x", ".git/config", "sub/.git/HEAD", ".Git/x", ".luxe/config.json"])
def test_the_file_tools_cannot_write_there(use_tool, workspace, path):
    assert use_tool("write", path=path, content="x").refused


def test_the_floor_holds_after_allow(workspace, model, run_turn):
    model.script(call("bash", command="touch ../outside"), "Done.")
    user = ScriptedUser(Decision(allowed=True))
    assert run_turn(mode="approve", user=user).results[0].refused
    assert not (workspace.path.parent / "outside").exists()


def test_folders_that_the_user_opened_can_be_written_but_not_luxes_own(workspace, judge):
    assert "--add-dir or sandbox.writable" in judge()("touch ~/data/x").reason
    workspace.config(sandbox={"writable": ["~/data"]})
    assert judge()("touch ~/data/x").decision == "allow"
    home = judge(add_dir=[workspace.home])
    assert home("touch ~/x").decision == "allow"
    assert home("rm -rf ~/.config").decision == "deny"
    assert home(Write(home.app.state_dir / "royal.json")).decision == "deny"


def test_neighbours_of_a_workspace_right_under_the_temporary_folder_are_safe(workspace, judge, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(workspace.path.parent))
    verdict = judge()
    assert verdict("cd .. && rm -rf other").decision == "deny"
    assert verdict("touch ~/x").decision == "deny"
    assert verdict('touch "$TMPDIR/x" $(mktemp)').decision == "allow"


def test_paths_ignore_case_on_macos(workspace, judge, monkeypatch):
    workspace.config(permissions={"edit": {"vendor/**": "deny"}})
    assert judge()("touch VENDOR/a").decision == "allow"
    monkeypatch.setattr("luxe_guard.paths.IGNORES_CASE", True)
    assert judge()("touch VENDOR/a").decision == "deny"
    assert judge()(f"touch {str(workspace.path).upper()}/a").decision == "allow"
