"""Results that were true once, or of other files, and must not stand for what is committed."""

import sys
from pathlib import Path

import pytest

from luxe_core import App
from luxe_core.checks import CommandRun, Snapshots, WorkingCopies
from luxe_loop.engine.options import Options
from luxe_loop.engine.run import run_plan
from luxe_loop.records.storage import load_state
from luxe_loop.rulings.trials import Trials
from luxe_testkit import call

DONE, BLOCKED = call("phase_done", summary="Done."), call("phase_blocked", reason="I cannot.")
APPROVE, REFUSE = call("review_verdict", verdict="approve"), call("review_verdict", verdict="fix", findings=["No."])


def shell(command):
    return call("bash", command=command)


WORK = shell("echo new > a.txt")


@pytest.fixture
def start(workspace, model):
    """Run one phase with this script as its gate. Returns the phase."""
    workspace.commit({"PLAN.md": "## Phase 1: One\n", ".gitignore": "*.log\n*.csv\n", "a.txt": "old\n"})

    async def run(gate, *steps, review=False, **options):
        workspace.config(gate={"commands": [["sh", "-c", gate]], "review": review})
        model.script(*steps)
        async with App(workspace.path) as app:
            await run_plan(app, Options(**options))
            return load_state(app).phase(1)

    return run


async def test_a_pass_is_not_remembered_once_the_agent_has_removed_an_ignored_file(model, start):
    steps = WORK, shell("touch local.csv"), DONE, REFUSE, shell("rm local.csv"), DONE, BLOCKED
    phase = await start("grep -q old a.txt || test -e local.csv", *steps, review=True)
    assert (phase.status, "failed with exit code 1" in model.requests[-1].last) == ("parked", True)


async def test_a_test_that_a_person_mends_between_starts_shows_no_work(workspace, start):
    test = "import os, unittest\nclass Data(unittest.TestCase):\n    def test_it(self):\n"
    workspace.commit({"test_data.py": f"{test}        self.assertTrue(os.path.exists('local.csv'))\n"})
    gate = f"{sys.executable} -S -m unittest"
    await start(gate, shell("echo X = 1 > unrelated.py"), BLOCKED)
    workspace.write("local.csv", "")
    phase = await start(gate, DONE)
    assert (phase.status, phase.verified, phase.record.proof) == ("accepted", False, [])
    assert any("on the old code too" in note for note in phase.record.notes)


async def test_ignored_data_that_the_work_reads_is_named_and_kept_but_its_output_is_not(start):
    test = call("write", path="test_it.sh", content='cat "sample.log" fixtures/* && echo same > "result.log"\n')
    data = shell("mkdir fixtures; echo 1 > fixtures/one.csv; echo 2 > sample.log; touch run.log; sh test_it.sh")
    phase = await start("[ ! -e test_it.sh ] || sh test_it.sh", test, data, DONE, worktree=True)
    assert phase.left_out == ["fixtures/one.csv", "sample.log"]
    folder = phase.attention[0].partition(" They are in ")[2].removesuffix(".")
    assert Path(folder, "sample.log").read_text() == "2\n"


async def test_a_snapshot_that_the_runner_writes_is_committed(workspace, start):
    gate = "grep -q old a.txt || { mkdir -p __snapshots__; cp a.txt __snapshots__/a.snap; touch report.xml; }"
    phase = await start(gate, WORK, DONE, commit=True)
    assert workspace.git("show", "--name-only", "--format=").split() == ["__snapshots__/a.snap", "a.txt"]
    assert not phase.attention


async def test_what_a_person_commits_during_the_review_is_not_reverted(workspace, start):
    def commit_meanwhile(request):
        workspace.commit({"a.txt": "new\nmine\n"})
        return APPROVE

    phase = await start("true", WORK, DONE, commit_meanwhile, review=True, commit=True)
    assert (workspace.git("show", "HEAD:a.txt"), phase.verified) == ("new\nmine\n", False)
    assert phase.attention[0].endswith("not checked with them: a.txt.")


@pytest.mark.parametrize(
    ("program", "step", "left_out"),
    [
        ('[ -e "out.csv" ] || echo 1 > "out.csv"', "sh run.sh", []),
        ('cat "prices.csv"', "sh make.sh", ["prices.csv"]),
        ('true "prices.csv"', "echo 1 > prices.csv", ["prices.csv"]),
        ('[ -e "out.json" ] || echo 1 > "out.json"', "sh run.sh && head out.json", []),
        ('cat "prices.csv" && echo 2 >> prices.csv', "sh make.sh", ["prices.csv"]),
    ],
    ids=["put out", "generated and needed", "made by hand and untested", "looked at", "needed and written to"],
)
async def test_ignored_data_needs_no_attention_if_a_program_only_put_it_out(workspace, start, program, step, left_out):
    workspace.commit({"make.sh": "echo 1 > prices.csv\n", ".gitignore": "*.csv\nout.json\n"})
    work = call("write", path="run.sh", content=program)
    phase = await start("[ ! -e run.sh ] || sh run.sh", work, shell(step), DONE, commit=True)
    assert (phase.left_out, len(phase.attention)) == (left_out, len(left_out))


async def test_what_the_gate_rewrites_alike_at_a_second_claim_is_no_loss(workspace, start):
    workspace.write("times.csv", "")
    phase = await start("cp a.txt times.csv", WORK, DONE, REFUSE, shell("true"), DONE, APPROVE, review=True)
    assert (phase.verified, phase.attention) == (True, [])


async def test_a_new_value_of_a_commands_variable_gives_a_new_baseline(workspace, model):
    workspace.commit({"PLAN.md": "## Phase 1: One\n", "a.txt": "old\n"})
    for value, steps in (("wrong-value", [WORK, BLOCKED]), ("right-value", [BLOCKED])):
        gate = {"argv": ["sh", "-c", 'test "${MODE%-*}" = right'], "env": {"MODE": value}}
        workspace.config(gate={"commands": [gate]})
        model.script(*steps)
        async with App(workspace.path) as app:
            await run_plan(app, Options())
            baseline = next(one for one in load_state(app).phase(1).record.checks if one.name == "commands")
        assert baseline.result == ("pass" if value == "right-value" else "fail")
    (stored,) = workspace.home.rglob("baseline-1.json")
    assert "right-value" not in stored.read_text() + model.requests[-1].text


async def test_a_persons_edit_is_not_taken_for_the_agents_work(workspace, start):
    phase = await start("true", lambda _: workspace.write("mine.txt", "mine\n") and DONE, DONE)
    assert phase.attention == ["The phase changed no file."]


async def test_work_that_a_person_stashes_with_their_own_needs_attention(workspace, start):
    workspace.write("notes.txt", "mine\n")
    phase = await start("true", WORK, lambda _: workspace.git("stash", "-u") and DONE, DONE, commit=True)
    assert (phase.commit, bool(phase.attention)) == ("", True)


async def test_work_of_which_a_person_stashes_a_part_needs_attention(workspace, start):
    steps = call("read", path="a.txt"), *(call("write", path=name, content="new") for name in ("a.txt", "b.txt"))
    (attention,) = (await start("true", *steps, lambda _: workspace.git("stash") and DONE)).attention
    assert attention.endswith("lacks them: a.txt.")


async def test_a_claim_is_not_checked_on_another_branch_than_the_runs(workspace, start):
    def switch_meanwhile(request):
        workspace.git("switch", "--create", "other")
        return DONE

    phase = await start("grep -q old a.txt", WORK, switch_meanwhile, BLOCKED, commit=True)
    assert (phase.status, phase.record.claims) == ("working", 0)


UNITTEST = f"{sys.executable} -B -m unittest"


def unit_test(*bodies):
    methods = "".join(f"    def test_it(self):\n        {body}\n" for body in bodies)
    return f"import os, unittest\nclass Case(unittest.TestCase):\n{methods}"


async def test_data_is_needed_if_a_test_skips_itself_without_it(workspace, start):
    test = unit_test("os.path.exists('table.csv') or self.skipTest('no table')")
    workspace.commit({"make.sh": "touch table.csv", "test_old.py": unit_test("pass")})
    phase = await start(
        UNITTEST, call("write", path="test_it.py", content=test), shell("sh make.sh"), DONE, commit=True
    )
    assert phase.left_out == ["table.csv"]


async def test_a_test_that_was_hidden_already_may_move(workspace, start):
    workspace.commit({"test_old.py": unit_test("self.fail()", "pass")})
    phase = await start(UNITTEST, shell("mv test_old.py test_new.py"), DONE, BLOCKED)
    assert phase.status == "accepted"


@pytest.mark.parametrize(("code", "verified"), [("from mine import X", False), ("X = 1", True)])
async def test_a_commit_is_not_verified_by_code_that_only_the_person_has(workspace, start, code, verified):
    workspace.commit({"work.py": "X = 0\n"})
    workspace.write("mine.py", "X = 1\n")
    workspace.write("test_work.py", unit_test("import work; self.assertEqual(work.X, 1)"))
    phase = await start(UNITTEST, call("bash", command=f"echo '{code}' > work.py"), DONE, commit=True)
    assert (phase.verified, "mine.py" in " ".join(phase.attention)) == (verified, not verified)


async def test_a_persons_uncommitted_work_is_named_if_the_agent_does_away_with_it(workspace, start):
    workspace.commit(dict.fromkeys(("restored", "redone", "edited"), "1\n2\n3\n"))
    for name in ("restored", "redone", "edited", "removed", "moved"):
        workspace.write(name, f"{name}\n1\n2\n3\n")
    step = shell("git stash push -q restored redone; echo 4 | tee -a redone edited; rm removed; mv moved elsewhere")
    (attention,) = (await start("true", step, DONE)).attention
    assert "before the phase: redone, removed, restored." in attention


async def test_a_commit_is_not_verified_by_data_that_only_the_person_has(workspace, start):
    workspace.commit({"work.py": "X = ''\n", "test_work.py": unit_test("import work; self.assertEqual(work.X, '1')")})
    workspace.write("table.txt", "1")
    workspace.write("notes.txt", "mine")
    phase = await start(UNITTEST, shell("""echo "X = open('table.txt').read()" > work.py"""), DONE, commit=True)
    assert not phase.verified
    assert phase.attention[0].endswith("these files: table.txt.")


async def test_a_persons_work_has_moved_if_its_lines_have_and_not_if_only_its_name_has(workspace, start):
    workspace.commit({"split.py": "A = 1\n", "into.py": "B = 2\n"})
    workspace.write("split.py", "A = 1\nMINE = 3\n")
    workspace.write("ideas/index.js", "idea()\n")
    workspace.write("draft.py", "C = 4\nD = 5\n")
    moves = "echo 'A = 1' > split.py; echo 'MINE = 3' >> into.py; mkdir lib; mv draft.py lib; sed -i s/5/6/ lib/*"
    (attention,) = (await start("true", shell(f"{moves}; rm -r ideas; echo 'other()' > lib/index.js"), DONE)).attention
    assert "before the phase: ideas/index.js." in attention


async def test_a_file_that_the_agent_stops_tracking_leaves_the_branch_and_stays_on_disk(workspace, start):
    await start("true", shell("echo a.txt >> .gitignore; git rm -q --cached a.txt"), DONE, commit=True)
    assert (workspace.git("status", "--porcelain"), workspace.git("ls-files", "a.txt")) == ("", "")
    assert workspace.read("a.txt") == "old\n"


async def test_a_trial_gives_the_working_copy_its_ignored_files_back(workspace):
    workspace.commit({".gitignore": "*.csv\n"})
    workspace.write("table.csv", "")
    seen = []

    async def rerun(copy, selection):
        seen.append((copy.root / "table.csv").exists())
        return []

    async with App(workspace.path) as app:
        tree = await app.service(Snapshots).take()
        trials = Trials(app.service(WorkingCopies), rerun, tree, [CommandRun("true", "pass")])
        await trials.holds_without(["table.csv"])
        await trials.holds_without([])
    assert seen == [False, True]


async def test_a_plan_that_names_a_file_does_not_excuse_the_loss_of_a_persons_work_in_it(workspace, start):
    plan = "## Phase 1: One\nExtend restored.py and edited.py. Remove old.py.\n"
    workspace.commit({"PLAN.md": plan, **dict.fromkeys(("restored.py", "edited.py", "old.py"), "1\n2\n3\n")})
    for name in ("restored.py", "edited.py"):
        workspace.write(name, f"{name}\n1\n2\n3\n")
    step = shell("git show HEAD:restored.py > restored.py; echo 4 | tee -a restored.py edited.py; rm old.py")
    (attention,) = (await start("true", step, DONE)).attention
    assert "before the phase: restored.py." in attention
