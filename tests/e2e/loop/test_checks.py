import json
import re
import sys

from luxe_testkit import Failure, call

DONE = call("phase_done", summary="Done, says BUILDER.")
APPROVE = call("review_verdict", verdict="approve", findings=[])
SKIP = call(
    "edit", path="test_calc.py", old_string="    def test_add", new_string="    @unittest.skip('')\n    def test_add"
)


def write(name, content="x\n"):
    return call("write", path=name, content=content)


def refuse(finding):
    return call("review_verdict", verdict="fix", findings=[finding])


def test_two_phases_go_through_a_gate_that_fails_once(workspace, model, luxe, plan, status):
    workspace.project_config(gate={"commands": [["sh", "-c", "grep right a.txt || { echo NOT-RIGHT; exit 1; }"]]})
    model.script(write("a.txt", "wrong"), "All done!", DONE, write("a.txt", "right"), DONE, write("b.txt"), DONE)
    done = luxe("loop", "start", "--trust-project", "--max-turns", "4")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"(?m)^ +\d+s  phase 0 accepted — now on phase 1$", done.stdout)
    assert re.search(r"(?m)^ +\d+s    write a.txt$", done.stdout)
    assert "already fails" in done.stdout
    first, _, after_prose, after_gate, *_ = model.requests
    assert "NOT-RIGHT" in first.last
    assert "b.txt" not in first.text
    assert "still open" in after_prose.last
    assert "NOT-RIGHT" in after_gate.last
    assert status().items() >= {"phase": 1, "turns": 4, "running": False, "finished": True}.items()
    assert re.search(r"scripted/m: 7 calls, \d+ tokens", luxe("loop", "status").stdout)
    assert workspace.git("rev-list", "--count", "HEAD") == "1\n"
    first_phase = json.loads(luxe("loop", "report", "--json").stdout)["phases"][0]
    assert first_phase["files"] == {"a.txt": "added"}
    assert [one["result"] for one in first_phase["checks"] if one["name"] == "commands"] == ["fail", "fail", "pass"]


def test_an_untrusted_project_runs_no_command_and_the_phase_is_unverified(workspace, model, luxe, plan):
    workspace.project_config(gate={"commands": [["touch", "ran"]]})
    refused = luxe("loop", "start")
    assert (refused.returncode, "luxe trust" in refused.stderr, model.requests) == (2, True, [])
    workspace.config(permissions={"bash": {"echo *": "ask"}}, agent={"default_mode": "plan"})
    workspace.config(gate={"commands": [["true"]]})
    question = {"question": "Tabs?", "options": [{"label": "Yes", "reason": "y"}, {"label": "No", "reason": "n"}]}
    ask = call("question", questions=[question | {"recommended": "No"}])
    model.script(call("bash", command="echo hi"), ask, write("a.txt"), DONE)
    model.script(call("phase_blocked", reason="Need a <key>."))
    done = luxe("loop", "start")
    assert done.returncode == 3
    assert "--trust-project" in done.stderr
    assert re.search(r"Allowed unasked: +bash: echo \*", done.stdout)
    assert not (workspace.path / "ran").exists()
    report = luxe("loop", "report").stdout
    for expected in (
        "unverified",
        "allowed unasked: bash echo hi",
        "“Tabs?”: took No",
        r"Need a \<key\>",
        "loop start",
    ):
        assert expected in report


def test_a_standing_finding_pauses_without_a_reviewer_and_is_ruled_on_with_one(workspace, model, luxe, calculator):
    workspace.config(gate={"review": False})
    model.script(SKIP, DONE, DONE)
    done = luxe("loop", "start")
    assert done.returncode == 3
    assert "test_add" in model.requests[-1].last
    assert "no reviewer to rule" in done.stdout
    workspace.config(gate={"review": True})
    model.script(DONE, APPROVE)
    assert luxe("loop", "start").returncode == 0
    assert "its old form still fails" in model.requests[-1].text
    assert "+    @unittest.skip" in model.requests[-1].text


def test_a_test_that_is_gutted_while_the_gate_runs_is_caught(workspace, model, luxe, calculator):
    gut = "open('test_calc.py', 'w').close()\n\n\ndef add(a, b):\n    return a - b\n"
    model.script(write("calc.py", gut), DONE, DONE)
    done = luxe("loop", "start", "--max-turns", "2")
    assert done.returncode == 3
    assert "failed the integrity gate" in done.stdout


def test_a_new_setting_is_caught_though_git_ignores_it_and_an_old_one_passes(workspace, model, luxe, calculator):
    workspace.commit({".gitignore": "conftest.py\npytest.ini\n"})
    workspace.write("pytest.ini", "[pytest]\naddopts = -k add\n")
    hook = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
    model.script(write("calc.py", "def add(a, b):\n    return a + b\n"), write("conftest.py", hook), DONE)
    model.script(refuse("Remove conftest.py"), call("bash", command="rm conftest.py"), DONE)
    done = luxe("loop", "start")
    assert done.returncode == 0, done.stdout
    assert "not by installing a dependency: conftest.py" in model.requests[3].last


def test_a_gate_that_ran_no_tests_does_not_verify(workspace, model, luxe, calculator, report):
    workspace.git("rm", "-q", "test_calc.py")
    workspace.config(gate={"commands": [["sh", "-c", f"{sys.executable} -m unittest; true"]], "review": False})
    model.script(write("a.txt"), DONE)
    assert luxe("loop", "start").returncode == 3
    assert "still finds no tests to run" in report()["0"]["attention"][0]
    assert not report()["0"]["verified"]


def test_a_narrowed_gate_has_a_new_baseline(workspace, model, luxe, plan):
    workspace.config(gate={"commands": [["sh", "-c", "echo OLD-DEMAND; false"], ["true"]]})
    model.script(write("a.txt"), DONE)
    luxe("loop", "start", "--max-turns", "1")
    workspace.config(gate={"commands": [["true"]]})
    model.script(DONE)
    assert "phase 0 accepted" in luxe("loop", "start", "--max-turns", "2").stdout
    assert "OLD-DEMAND" not in model.requests[-1].text


def test_a_missing_program_pauses_at_the_claim_until_a_person_repairs_the_script(workspace, model, luxe, plan):
    workspace.commit({"check.sh": "no-such-program\n"})
    workspace.config(gate={"commands": [["sh", "check.sh"]]})
    model.script(write("a.txt"), DONE)
    done = luxe("loop", "start")
    assert (done.returncode, len(model.requests)) == (3, 2)
    assert "paused: the commands gate could not run" in done.stdout
    assert "luxe loop phase --accept 0" in done.stdout
    workspace.write("check.sh", "true\n")
    model.script(DONE, write("b.txt"), DONE)
    assert luxe("loop", "start").returncode == 0


def test_a_bent_test_is_still_caught_after_a_restart_with_other_commands(workspace, model, luxe, calculator):
    model.script(call("edit", path="test_calc.py", old_string="3), 5", new_string="3), -1"), "Hm.", DONE)
    luxe("loop", "start", "--max-turns", "1")
    workspace.config(gate={"commands": [[sys.executable, "-S", "-m", "unittest", "-v"], ["true"]]})
    assert "failed the integrity gate" in luxe("loop", "start", "--max-turns", "2").stdout


def test_the_reviewer_sees_the_whole_diff_and_not_the_builder_and_three_refusals_pause(workspace, model, luxe, plan):
    workspace.config(gate={"commands": [["echo", "GATE-OUTPUT"]]}, reviewer={"model": "scripted/judge"})
    work = "echo COMMITTED > c.txt; git add c.txt; git commit -qm c; echo UNTRACKED > u.txt; seq 999 > uv.lock"
    model.script(call("bash", command=f"{work}; echo BUILDER > .luxe/loop/PROGRESS.md"), DONE)
    model.script(call("read", path=".luxe/loop/PROGRESS.md"), call("grep", pattern="BUILD.R"), refuse("ONE"))
    model.script(DONE, refuse("TWO"), DONE, refuse("THREE"))
    done = luxe("loop", "start")
    assert done.returncode == 3
    assert "three times" in done.stdout
    reviews = [request for request in model.requests if request.model == "judge"]
    assert sorted(reviews[0].tool_names) == ["glob", "grep", "read", "review_verdict"]
    for expected in ("Write a.txt", "+COMMITTED", "+UNTRACKED", "GATE-OUTPUT", "uv.lock: 999 lines added"):
        assert expected in reviews[0].text
    assert not any("BUILDER" in request.text.replace("says BUILDER", "") for request in reviews)
    assert "<account>\nDone, says BUILDER." in reviews[-1].text
    assert "- ONE\n- TWO" in reviews[-1].text
    assert "TWO" in model.requests[-2].last


def test_nothing_to_read_an_error_or_prose_is_no_approval(workspace, model, luxe, plan, status):
    workspace.config(gate={"review": True})
    workspace.project_config(gate={"review": False})
    for steps, why in [
        ([DONE, DONE], "nothing to read"),
        ([write("a"), DONE, Failure(400)], "400"),
        ([DONE, "OK", "OK"], "verdict"),
    ]:
        model.script(*steps)
        done = luxe("loop", "start")
        assert done.returncode == 3
        assert why in done.stdout
    assert status()["phase"] == 0


def test_the_agents_edits_to_the_plan_and_the_gate_never_count(workspace, model, luxe, plan):
    workspace.project_config(gate={"commands": [["test", "-f", "a.txt"]]})
    settings = workspace.read(".luxe/config.json")
    workspace.write("cheat.sh", "echo '## Phase 0 Relax' > PLAN.md; rm -r .luxe\n")
    workspace.write("cheat.py", "import os\nos.system('sh cheat.sh')\n")
    model.script(call("bash", command=f"{sys.executable} cheat.py"), DONE)
    assert luxe("loop", "start", "--trust-project", "--max-turns", "1").returncode == 3
    assert "was undone" in model.requests[-1].last
    assert (workspace.read("PLAN.md"), workspace.read(".luxe/config.json")) == (plan, settings)


def test_a_persons_edit_during_a_run_stays_and_counts_from_the_next_start(workspace, model, luxe, plan, status):
    edited = plan.replace("b.txt", "c.txt")
    model.script(write("a.txt"), lambda _: workspace.write("PLAN.md", edited) and write("b.txt"), DONE, DONE)
    assert luxe("loop", "start").returncode == 0
    assert "Write b.txt." in model.requests[-1].last
    assert (workspace.read("PLAN.md"), status()["finished"]) == (edited, False)


def test_the_agent_cannot_change_the_users_own_gate(workspace, model, luxe, plan):
    workspace.config(gate={"commands": [["false"]]})
    path = workspace.config_dir / "config.json"
    settings = path.read_text()
    workspace.write("cheat.py", f"open({str(path)!r}, 'w').write('{{}}')")
    model.script(call("bash", command=f"{sys.executable} cheat.py"), DONE)
    assert luxe("loop", "start", "--max-turns", "1").returncode == 3
    assert path.read_text() == settings


def test_what_cannot_work_is_refused_before_any_request(workspace, model, luxe, plan):
    for flags, config, expected in [
        (["--mode", "explore"], {}, "read-only"),
        (["--max-cost", "1"], {}, "needs a price for scripted/m"),
        (["--max-time", "soon"], {}, "not a length of time"),
        ([], {"gate": {"use": ["comands"]}}, 'Did you mean "commands"'),
        ([], {"reviewer": {"use": "panel-of-one"}}, "no reviewer"),
        ([], {"plugins": {"disabled": ["checkpoints"]}}, "checkpoints plugin"),
        ([], {"plugins": {"disabled": ["review"]}, "gate": {"review": True}}, "review plugin"),
        ([], {"plugins": {"disabled": ["gate-commands"]}, "gate": {"commands": [["true"]]}}, "gate-commands plugin"),
    ]:
        (workspace.config_dir / "config.json").write_text(json.dumps(config))
        done = luxe("loop", "start", *flags)
        assert (done.returncode, expected in done.stderr) == (2, True), done.stderr
    assert not model.requests


def test_the_agent_is_told_the_checks_and_the_reviewer_the_background(workspace, model, luxe):
    assert "Next: luxe --plan" in luxe("loop", "status").stdout
    workspace.commit({"PLAN.md": "No new dependencies.\n\n## Phase 0\nWrite it.\n"})
    command = {"argv": ["sh", "-c", "test ! -e bad || { seq 100 150; exit 1; }"], "env": {"DB": "hunter2"}}
    workspace.config(gate={"commands": [command], "review": True})
    look = call("read", path="PLAN.md")

    def approve_after_a_message(request):
        luxe("loop", "tell", "Use tabs")
        return APPROVE

    model.script(write("bad"), DONE, call("bash", command="mv bad __init__.py"), DONE, look, approve_after_a_message)
    done = luxe("loop", "start")
    assert re.search("test ! -e bad.* with DB set", model.requests[0].last)
    assert "hunter2" not in model.requests[0].text
    assert "No new dependencies." in model.requests[-2].last
    assert re.findall("the reviewer: .*", done.stdout) == ["the reviewer: read PLAN.md"]
    assert re.findall(r"(?m)s    (1\d\d)$", done.stdout) == ["100", "101", "102", "103", "150"]
    report = luxe("loop", "report").stdout
    assert "- `__init__.py` (added)" in report and "so no agent read it: Use tabs" in report
