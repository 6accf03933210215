import json
from types import SimpleNamespace

import pytest

from luxe_core import App, Card, hookimpl
from luxe_headless.run import run_once


@hookimpl
def luxe_after_turn(session):
    session.emit(Card("On call", "The platform team\x1b[2J\nthis week", "good"))


@pytest.fixture
def run(workspace, model, capsys, monkeypatch):
    async def run(**flags):
        monkeypatch.setattr("sys.stdin", None)
        model.script("Hello.")
        async with App(plugins=[SimpleNamespace(luxe_after_turn=luxe_after_turn)], **flags) as app:
            assert await run_once(app, "Hi") == 0
        return capsys.readouterr()

    return run


async def test_a_card_goes_to_stderr_as_plain_text(run):
    printed = await run()
    assert printed.out == "Hello.\n" and "On call\n  The platform team\n  this week\n" in printed.err


async def test_a_card_is_a_json_event(run):
    events = [json.loads(line) for line in (await run(format="json")).out.splitlines()]
    (card,) = [event for event in events if event["type"] == "card"]
    assert (card["title"], card["tone"]) == ("On call", "good")
