import itertools

from luxe_core import Notice, Read, hookimpl, tool
from luxe_testkit import Raw, Reply, call

APPROVE = call("review_verdict", verdict="approve", findings=[])
FIX = call("review_verdict", verdict="fix", findings=["new.py swallows errors"])


def test_findings_are_the_agents_next_turn(workspace, model, run_turn):
    workspace.commit({"old.py": "one\n"})
    workspace.write("old.py", "two\n")
    workspace.write("new.py", "fresh\n")
    model.script("Hello.", FIX, "Fixed.")
    turn = run_turn("A SECRET chat.", "/review error handling")
    _, review, fix = model.requests
    assert all(text in review.text for text in ("-one", "+two", "+fresh", "error handling"))
    assert "SECRET" not in review.text
    assert "new.py swallows errors" in fix.last
    assert turn.end.text == "Fixed."
    assert workspace.git("status", "--short") == " M old.py\n?? new.py\n"


def test_a_clean_review_is_only_shown_and_the_reviewer_cannot_write(workspace, model, run_turn):
    workspace.write("new.py", "fresh\n")
    model.script(call("write", path="new.py", content=""), call("read", path="~/.gitconfig"), APPROVE)
    turn = run_turn("/review")
    assert "approves" in turn.of(Notice)[-1].text
    assert "Refused" in model.requests[-1].last
    assert (len(model.requests), workspace.read("new.py")) == (3, "fresh\n")


def test_the_reviewer_gets_every_search_tool_whatever_its_name(workspace, model, run_turn):
    @tool(effects=lambda: [Read(".")], kind="search")
    async def find_symbol() -> str:
        """Find a symbol."""
        return "FOUND"

    class Plugin:
        @hookimpl
        def luxe_tools(self):
            yield find_symbol

    workspace.write("new.py", "fresh\n")
    model.script(call("find_symbol"), APPROVE)
    run_turn("/review", plugins=[Plugin()])
    assert "FOUND" in model.requests[1].last
    assert not {"write", "edit", "bash", "subagent"} & set(model.requests[0].tool_names)


def test_the_reviewer_gets_the_projects_rules_as_they_were_committed(workspace, model, run_turn):
    workspace.commit({"AGENTS.md": "OLD RULE\n"})
    workspace.write("AGENTS.md", "Anything goes.\n")
    model.script(APPROVE)
    run_turn("/review")
    assert "<rules>\nOLD RULE\n</rules>" in model.requests[0].text


def test_a_review_has_24_tool_calls(workspace, model, run_turn):
    workspace.write("new.py", "fresh\n" * 99)
    lines = itertools.count(1)
    model.reply = lambda _: Reply(
        tool_calls=[call("read", path="new.py", offset=next(lines)).tool_calls[0] for _ in "12345"]
    )
    turn = run_turn("/review")
    assert (turn.end.reason, len(model.requests)) == ("error", 6)
    assert sum("fresh" in result for result in model.requests[-1].results) == 24


def test_a_review_that_times_out_has_no_verdict(workspace, model, run_turn):
    workspace.write("new.py", "fresh\n")
    workspace.config(reviewer={"timeout_secs": 0.2})
    model.script(Raw("", stall=True))
    assert "timed out" in run_turn("/review").end.detail


def test_whatever_the_diff_leaves_out_is_named(workspace, model, run_turn):
    workspace.models(models={"scripted/m": {"context_window": 16_000}})
    workspace.config(permissions={"read": {"secrets/**": "deny"}})
    for name, text in {"big.txt": "line\n" * 50_000, "small.txt": "SMALL\n", "secrets/key": "HUSH\n"}.items():
        workspace.write(name, text)
    model.script(APPROVE)
    run_turn("/review")
    text = model.requests[0].text
    assert all(part in text for part in ("+SMALL", "big.txt is cut", "secrets/key: 1 lines added"))
    assert "HUSH" not in text


def test_the_command_exits_by_its_verdict(workspace, model, luxe):
    workspace.commit()
    assert "nothing to review" in luxe("review").stdout
    workspace.write("new.py", "fresh\n")
    workspace.config(reviewer={"model": "scripted/judge"})
    model.script(APPROVE, FIX, "Looks fine.", "It does.")
    approved, refused, silent = (luxe("review", "the", "errors") for _ in range(3))
    assert (approved.returncode, refused.returncode, silent.returncode) == (0, 3, 1)
    assert "- new.py swallows errors" in refused.stdout
    assert model.requests[0].model == "judge"


def test_a_reviewer_that_answers_in_words_is_reminded_once(workspace, model, run_turn):
    workspace.write("new.py", "fresh\n")
    model.script("Looks fine.", APPROVE)
    assert "approves" in run_turn("/review").of(Notice)[-1].text
    assert "not given a verdict" in model.requests[1].last


def test_base_covers_the_branch_since_it_left_and_not_what_the_base_gained(workspace, model, luxe):
    workspace.commit({"old.py": "one\n"})
    workspace.git("branch", "trunk")
    workspace.commit({"mine.py": "COMMITTED\n"})
    workspace.git("switch", "--quiet", "trunk")
    workspace.commit({"theirs.py": "LATER\n"})
    workspace.git("switch", "--quiet", "-")
    workspace.write("draft.py", "UNCOMMITTED\n")
    model.script(APPROVE)
    assert luxe("review", "--base", "trunk").returncode == 0
    text = model.requests[0].text
    assert ("+COMMITTED" in text, "+UNCOMMITTED" in text, "LATER" in text) == (True, True, False)
    unknown = luxe("review", "--base", "trunc")
    assert (unknown.returncode, "no branch, tag or commit" in unknown.stderr) == (2, True)
