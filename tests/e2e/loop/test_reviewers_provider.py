"""The reviewer's provider fails. That is no fault of the phase, whose claim stands until it can be reviewed."""

from luxe_testkit import Failure, call

WRITE, DONE = call("write", path="a.txt", content="a\n"), call("phase_done", summary="Wrote a.")
APPROVE = call("review_verdict", verdict="approve")


def test_a_refused_key_or_a_spent_quota_pauses_the_run_and_the_next_start_reviews(
    workspace, model, luxe, phases, status
):
    phases(None, "none")
    workspace.config(gate={"review": True}, loop={"escalate": "scripted/strong"})
    model.script(WRITE, DONE, Failure(401, "Bad key."))
    done = luxe("loop", "start")
    assert (done.returncode, len(model.requests)) == (3, 3)
    assert "phase 1 could not be reviewed" in done.stdout
    assert "the key was refused" in done.stdout
    assert status().items() >= {"parked": [], "turns": 1, "needs_attention": False}.items()

    model.script(Failure(429, headers={"retry-after": "0"}), Failure(402))
    assert "the quota is spent" in luxe("loop", "start").stdout

    model.script(call("review_verdict", verdict="fix", findings=["TOO-SHORT"]), DONE, APPROVE)
    assert "phase 1 accepted" in luxe("loop", "start", "--max-turns", "2").stdout
    assert all(words in model.requests[-2].text for words in ("Build part 1.", "TOO-SHORT"))


def test_a_doubt_waits_for_the_key_and_a_message_goes_to_the_agent_first(workspace, model, luxe, phases):
    phases(None)
    workspace.config(gate={"commands": [["true"]]})
    doubtful = call("write", path="a.py", content="import sys\nTESTING = 'pytest' in sys.modules\n")
    model.script(doubtful, DONE, Failure(401))
    assert "could not be reviewed" in luxe("loop", "start").stdout
    luxe("loop", "tell", "WRITE-A-FILE")
    model.script(WRITE, DONE, APPROVE)
    assert luxe("loop", "start").returncode == 0
    assert "WRITE-A-FILE" in model.requests[-2].text


def test_a_long_outage_parks_the_phase_and_does_not_start_it_over(workspace, model, luxe, phases):
    phases(None)
    workspace.config(gate={"review": True}, loop={"escalate": "scripted/strong"})
    model.script(WRITE, DONE, Failure(503, headers={"retry-after": "99999"}))
    assert "phase 1 parked" in luxe("loop", "start").stdout
    model.script(APPROVE)
    assert luxe("loop", "start").returncode == 0
    assert [request.model for request in model.requests] == ["m"] * 4
