import json

import pytest

from luxe_testkit import call

GUARD = 'if grep -q "$CLAUDE_PROJECT_DIR/locked"; then echo It is locked >&2; exit 2; fi'
CHECK = "echo tidy > p1.txt; if [ ! -e notes.txt ]; then echo Write notes.txt >&2; exit 2; fi"


@pytest.mark.parametrize("flags", [["--commit"], ["--branch", "night"]], ids=["in place", "on its own branch"])
def test_rules_and_hooks_hold_in_a_phase(workspace, luxe, crew, phases, flags):
    hooks = {
        "PreToolUse": [{"matcher": "Write", "hooks": [{"command": "sh .claude/hooks/guard.sh"}]}],
        "Stop": [{"hooks": [{"command": CHECK}]}],
    }
    settings = json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}, "hooks": hooks})
    phases(None, files={".claude/settings.json": settings, ".claude/hooks/guard.sh": GUARD})
    crew.scripts["1"] = [
        call("bash", command="touch made"),
        call("write", path="locked", content=""),
        call("write", path="p1.txt", content="rough\n"),
        call("phase_done", summary="Built."),
        call("write", path="notes.txt", content="Notes\n"),
        call("phase_done", summary="Built, with notes."),
    ]
    done = luxe("loop", "start", "--trust-project", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(words in crew.requests["1"][-1].text for words in ("Bash(touch:*)", "It is locked", "Write notes.txt"))
    tip = "HEAD" if "--commit" in flags else "night"
    assert workspace.git("show", "--format=", "--name-only", tip).split() == ["notes.txt", "p1.txt"]
    assert workspace.git("show", f"{tip}:p1.txt").strip() == "tidy"
