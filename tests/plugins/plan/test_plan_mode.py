import pytest

from luxe_core import App, ConfigError, Handoff, Notice
from luxe_core.checks import PlanFiles
from luxe_testkit import ScriptedUser, call

WRITE_PLAN = call("write", path="PLAN.md", content="## Phase 0 — New\n")


@pytest.fixture
def plan_turn(model, run_turn):
    def run(*steps, **options):
        model.script(*steps, "Done.")
        return run_turn(flags={"plan": True}, **options)

    return run


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        (None, {"PLAN.md"}),
        ([], set()),
        (["docs/*.md", "./TASKS.md"], {"docs/a.md", "TASKS.md"}),
        (["docs/**/*.md"], {"docs/a.md", "docs/deep/a.md"}),
    ],
)
def test_writes_only_the_plan_files(workspace, plan_turn, files, allowed):
    workspace.config(plan={} if files is None else {"files": files})
    names = ["PLAN.md", "TASKS.md", "src/PLAN.md", "docs/a.md", "docs/deep/a.md", "docs/../a.md", "../PLAN.md"]
    results = plan_turn(*(call("write", path=name, content="x") for name in names)).results
    assert {name for name in names if (workspace.path / name).exists()} == allowed
    assert sum(result.refused for result in results) == len(names) - len(allowed)
    assert "plan mode cannot write src/PLAN.md" in results[2].text


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_link_named_like_the_plan_is_refused(workspace, plan_turn, link):
    getattr(workspace.path / "PLAN.md", link)(workspace.write("app.py", "code"))
    results = plan_turn(WRITE_PLAN, call("edit", path="PLAN.md", old_string="code", new_string="x")).results
    assert [result.refused for result in results] == [True, True]
    assert workspace.read("app.py") == "code"


def test_an_untrusted_project_can_narrow_the_plan_files_but_not_widen_them(workspace, plan_turn):
    workspace.project_config(plan={"files": ["**"]})
    results = plan_turn(call("write", path="app.py", content="x"), WRITE_PLAN).results
    assert [result.refused for result in results] == [True, False]
    workspace.project_config(plan={"files": []})
    assert plan_turn(WRITE_PLAN).results[0].refused


def test_bad_usage_is_refused(workspace, run_turn):
    with pytest.raises(ConfigError, match="not both"):
        run_turn(flags={"plan": True, "mode": "build"})
    workspace.config(plan={"files": ["../PLAN.md"]})
    with pytest.raises(ConfigError, match=r"plan\.files"):
        run_turn()


async def test_the_plan_is_the_first_plain_file(workspace):
    workspace.config(plan={"files": ["docs/*.md", "docs/plan.md", "PLAN.md"]})
    async with App(workspace.path) as app:
        assert app.service(PlanFiles).plan == workspace.path / "docs/plan.md"


def test_plan_model_and_thinking_hold_in_plan_mode_unless_flags_win(workspace, model, run_turn):
    workspace.config(plan={"model": "scripted/strong", "thinking": "high"})
    model.script("One.", "Two.", "Three.")
    assert run_turn("Build.", "/plan Add a cache").session.thinking == "high"
    assert run_turn(flags={"plan": True, "model": "scripted/m", "thinking": "low"}).session.thinking == "low"
    assert [request.model for request in model.requests] == ["m", "strong", "m"]
    assert model.requests[1].last.startswith("Add a cache")
    assert "## Phase N" in model.requests[1].last


def test_build_it_here_starts_at_once(workspace, model, plan_turn):
    user = ScriptedUser("Build it here")
    done = plan_turn(WRITE_PLAN, "Planned.", call("write", path="app.py", content="built"), user=user)
    labels = [option.label for option in user.questions[0].options]
    assert labels == ["Build it here", "Build it in a fresh session", "Run it as a loop", "Keep planning", "Reject it"]
    assert (done.session.mode.name, workspace.read("app.py")) == ("build", "built")
    assert "Mode: build" in model.requests[2].last
    assert model.requests[2].extends(model.requests[1])


def test_a_fresh_session_is_handed_the_plan(plan_turn):
    (handoff,) = plan_turn(WRITE_PLAN, user=ScriptedUser("Build it in a fresh session")).of(Handoff)
    assert (handoff.mode, "PLAN.md" in handoff.prompt) == ("build", True)


def test_the_loop_option_switches_to_build_and_says_what_to_run(plan_turn):
    done = plan_turn(WRITE_PLAN, user=ScriptedUser("Run it as a loop"))
    assert done.session.mode.name == "build"
    assert "luxe loop start" in done.of(Notice)[0].text


def test_own_words_refine_the_plan(model, plan_turn):
    done = plan_turn(WRITE_PLAN, "Planned.", user=ScriptedUser("Split phase 0"))
    assert model.requests[-1].last.startswith("Split phase 0")
    assert done.session.mode.name == "plan"


@pytest.mark.parametrize("old", [None, b"\xef\xbb\xbfold\r\n"])
def test_rejecting_puts_the_old_file_back(workspace, plan_turn, old):
    path = workspace.write("PLAN.md", old) if old else workspace.path / "PLAN.md"
    plan_turn(WRITE_PLAN, call("write", path="PLAN.md", content="again"), user=ScriptedUser("Reject it"))
    assert (path.read_bytes() if path.exists() else None) == old


def test_asks_only_when_a_planning_turn_changed_the_plan_and_someone_is_there(workspace, model, plan_turn, run_turn):
    workspace.config(plan={"files": ["PLAN.md", "notes.md"]})
    assert plan_turn(WRITE_PLAN).session.mode.name == "plan"
    plan_turn(WRITE_PLAN, call("write", path="notes.md", content="x"), user=(user := ScriptedUser()))
    model.script(call("write", path="PLAN.md", content="from build mode"), "Done.")
    run_turn(user=user)
    assert not user.questions


def test_the_question_shows_the_plan_and_takes_no_stray_key(plan_turn):
    plan_turn(WRITE_PLAN, user=(user := ScriptedUser("Keep planning")))
    assert (user.questions[0].document, user.questions[0].consent) == ("## Phase 0 — New\n", True)


def test_the_model_is_told_how_the_loop_uses_a_plan(model, plan_turn):
    plan_turn()
    assert all(line in model.requests[0].last for line in ("After: none", "Removes tests: GLOB", "Changes tests: GLOB"))


@pytest.mark.parametrize(
    ("answer", "mode", "next_prompt"),
    [
        ("Approve", "build", "Build the plan"),
        ("Add a test", "review", "Add a test"),
        ("Refine", "review", None),
        ("Reject", "review", None),
    ],
)
def test_a_plan_in_review_mode_is_approved_refined_or_rejected(model, run_turn, answer, mode, next_prompt):
    model.script(call("todo", items=[{"text": "Add a cache"}]), "Planned.", "Done.")
    user = ScriptedUser(answer)
    assert run_turn(flags={"mode": "review"}, user=user).session.mode.name == mode
    assert len(user.questions) == 1
    assert [request.last.startswith(next_prompt) for request in model.requests[2:]] == ([True] if next_prompt else [])


@pytest.mark.parametrize(
    "reply", ["1. Add a cache\n2. Test it", "My plan:\n- Add a cache", "## Step 1\nA\n## Step 2\nB"]
)
def test_a_plan_in_words_is_put_to_the_user_too(model, run_turn, reply):
    model.script(reply)
    run_turn(flags={"mode": "review"}, user=(user := ScriptedUser("Refine")))
    assert [question.document for question in user.questions] == [""]  # the reply is not shown twice


@pytest.mark.parametrize(
    "reply",
    [
        "It is in cache.py.",
        "It is slow for two reasons:\n1. The rules are a list.\n2. Nothing is cached.",
        "Before I write my plan:\n1. Which database?\n2. May I change the API?",
        "PLAN.md names two modules:\n- cache.py\n- planner.py\n```\n1. Add it\n2. Test it\n```",
    ],
)
def test_an_answer_in_review_mode_is_no_plan(model, run_turn, reply):
    model.script(reply)
    run_turn(flags={"mode": "review"}, user=(user := ScriptedUser()))
    assert not user.questions
