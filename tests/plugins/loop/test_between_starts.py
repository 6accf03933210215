"""What one start leaves for the next: a claim that the reviewer's provider failed on, and a person's messages."""

import pytest

from luxe_core import App, Runs
from luxe_core.runs import RunRequest
from luxe_loop.commands.reaching import tell
from luxe_loop.engine.options import Options
from luxe_loop.engine.run import run_plan
from luxe_loop.frontend.following import _in_a_few_words
from luxe_loop.records import control
from luxe_loop.records.storage import load_state
from luxe_loop.views.status import current_status
from luxe_testkit import Failure, call

WRITE, DONE = call("write", path="a.txt", content="a\n"), call("phase_done", summary="Wrote a.")
APPROVE = call("review_verdict", verdict="approve")
ONE_PHASE = "## Phase 1: First\nWrite a.txt.\n"


@pytest.fixture
def start(workspace, model):
    """Run the loop on a script. Returns how it ended, and the state that it left."""
    workspace.commit({"PLAN.md": ONE_PHASE})
    workspace.config(gate={"review": True}, loop={"escalate": "scripted/strong"})

    async def run(*steps, **options):
        model.script(*steps)
        async with App(workspace.path) as app:
            return await run_plan(app, Options(**options)), load_state(app)

    return run


async def test_a_refused_key_or_a_spent_quota_pauses_the_run_and_the_next_start_reviews(workspace, model, start):
    workspace.write("PLAN.md", f"{ONE_PHASE}## Phase 2: Apart\nAfter: none\n")
    ended, state = await start(WRITE, DONE, Failure(401, "Bad key."))
    assert (ended.exit_code, len(model.requests), state.needs_attention) == (3, 3, False)
    assert all(words in ended.why for words in ("phase 1 could not be reviewed", "the key was refused"))
    assert ended.next.endswith("luxe loop phase --accept 1")

    ended, state = await start(Failure(429, headers={"retry-after": "0"}), Failure(402))
    assert ("the quota is spent" in ended.why, state.turns) == (True, 1)

    _, state = await start(call("review_verdict", verdict="fix", findings=["TOO-SHORT"]), DONE, APPROVE, max_turns=2)
    assert state.phase(1).verified
    told = ("at phase 1. First", "Write a.txt.", "TOO-SHORT", "the whole run ended")
    assert all(words in model.requests[-2].text for words in told)


@pytest.mark.parametrize("worktree", [False, True])
async def test_a_long_outage_parks_the_phase_and_does_not_start_it_over(model, start, worktree):
    _, state = await start(WRITE, DONE, Failure(503, headers={"retry-after": "99999"}), worktree=worktree)
    assert state.phase(1).status == "parked"
    ended, state = await start(APPROVE, max_turns=1)  # the review needs no turn
    assert (ended.exit_code, state.phase(1).files) == (0, {"a.txt": "added"})
    assert [request.model for request in model.requests] == ["m"] * 4


async def test_a_doubt_waits_for_the_key_and_a_message_goes_to_the_agent_first(workspace, model, start):
    workspace.config(gate={"commands": [["true"]]})
    doubtful = call("write", path="a.py", content="import sys\nTESTING = 'pytest' in sys.modules\n")
    ended, _ = await start(doubtful, DONE, Failure(400, "API key not valid."))  # as Google says it
    assert "could not be reviewed" in ended.why
    async with App(workspace.path) as app:
        await tell(app, "WRITE-A-FILE", None)
    ended, _ = await start(WRITE, DONE, APPROVE)
    assert ended.exit_code == 0
    assert all("WRITE-A-FILE" in request.text for request in model.requests[-2:])  # the agent's, and the reviewer's


async def test_a_pause_while_the_reviewer_waits_for_its_provider_keeps_the_claim(workspace, model, start):
    def down(request):
        control.request(App(workspace.path), "pause")
        return Failure(503, headers={"retry-after": "600"})

    ended, _ = await start(WRITE, DONE, down)
    assert "luxe loop pause" in ended.why
    control.withdraw(App(workspace.path), "pause")
    ended, state = await start(APPROVE)
    assert (ended.exit_code, state.turns) == (0, 1)


async def test_the_screen_tells_a_wait_for_the_model_from_getting_ready(workspace, start):
    seen = []

    def look(request):
        state = load_state(App(workspace.path))
        seen.append(_in_a_few_words(state, state.phase(1)))
        return WRITE

    await start(look, DONE, APPROVE)
    assert seen == ["waiting for the model"]


class Undecided:
    """A person in the app who puts each question off."""

    asked = told = ""

    async def ask(self, question):
        self.asked += question.question
        return ()

    def say(self, text):
        self.told += text


async def test_a_message_waits_for_its_own_plan_and_is_named_before_a_start(workspace, model, start):
    workspace.config(gate={"review": False})
    async with App(workspace.path) as app:
        await tell(app, "USE-TABS", None)
        assert not await app.service(Runs).start(RunRequest(), person := Undecided())
    assert "1 message that you left earlier: USE-TABS" in person.asked
    assert "called off" in person.told
    await start(DONE, goal="Something else.")
    async with App(workspace.path) as app:
        assert "  Goal: Something else." in (await current_status(app)).lines()
    assert "USE-TABS" not in model.requests[-1].text
    await start(DONE, file=workspace.path / "PLAN.md")
    assert "USE-TABS" in model.requests[-1].text
