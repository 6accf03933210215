import pytest

from luxe_core import App, Entry
from luxe_testkit import call

ITEMS = [{"text": "Parse", "status": "done"}, {"text": "Count\nwords", "status": "doing"}, {"text": "Print"}]
LISTED = "- [done] Parse\n- [doing] Count words\n- [pending] Print"


def test_other_agents_words_for_a_status_are_understood(use_tool):
    items = [{"text": "a", "status": "completed"}, {"text": "b", "status": "in_progress"}]
    assert not use_tool("todo", items=items).is_error


def test_the_list_is_stored_and_comes_back_after_a_resume(model, run_turn):
    model.script(call("todo", items=ITEMS), "Done.", "Still here.", "Back.")
    first = run_turn("Go.", "More.")
    (entry,) = [entry for entry in first.of(Entry) if entry.key == "todo_list:"]
    assert entry.data["items"][2] == {"text": "Print", "status": "pending"}
    assert LISTED not in model.requests[-1].text
    run_turn(resume=first.session.id)
    assert LISTED in model.requests[-1].last


async def test_the_list_comes_back_after_compaction(workspace, model):
    model.script(call("todo", items=ITEMS), "Done.", "Again.")
    async with App(workspace.path) as app:
        session = await app.open_session()
        await session.send("Go.")
        session.compact("Summary.", 0)
        await session.send("More.")
    assert LISTED in model.requests[-1].last


@pytest.mark.parametrize(
    ("items", "problem"),
    [([{"text": "a", "status": "later"}], '"pending"'), ([{"text": " "}], "needs a text"), (ITEMS * 40, "at most")],
)
def test_a_bad_list_gets_an_error_to_act_on(use_tool, items, problem):
    result = use_tool("todo", items=items)
    assert result.is_error
    assert problem in result.text
