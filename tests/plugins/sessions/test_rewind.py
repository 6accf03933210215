import json
import shutil

import pytest

from luxe_core import App, Checklists, ConfigError, FileHistory, LuxeError, SessionArchive, SessionStore, UserMessage
from luxe_testkit import ScriptedUser, call


def write(name, content):
    return call("write", path=name, content=content)


def turns_of(session):
    records = session.app.service(SessionArchive).records(session.id)
    starts = [index for index, record in enumerate(records) if isinstance(record, UserMessage)]
    return [records[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


async def test_a_rewind_reaches_past_a_compaction_and_a_resume_finds_the_same(workspace, model):
    workspace.models(models={"scripted/other": {"context_window": 50_000}})
    workspace.write("seen.txt", "old")
    first, second = (call("todo", items=[{"text": text, "status": "doing"}]) for text in ("Early", "Late"))
    model.script(first, call("read", path="seen.txt"), "One.", second, write("seen.txt", "kept"), "Two.", "Three.")
    async with App(workspace.path) as app, await app.open_session(user=ScriptedUser()) as session:
        await session.send("First")
        before = list(session.history.messages)
        await session.send("Second")
        session.compact("All of it, in short.", 0)
        await session.submit("/style terse")
        session.selection.choose("scripted/other", None)
        await session.send("Third")
        session.set_mode("plan")
        log = workspace.path / f".luxe/sessions/{session.id}.jsonl"
        written = log.read_text()

        with pytest.raises(LuxeError, match="cannot go back by 4 messages"):
            session.rewind(4)
        session.rewind(2)
        assert session.history.messages == before
        assert log.read_text() == written + '{"type":"rewound","turns":2}\n'

    model.script(write("seen.txt", "new"), "Again.")
    async with App(workspace.path) as app, await app.open_session(resume=session.id) as resumed:
        for one in (session, resumed):
            assert one.history.messages == before
            assert [item.text for item in app.service(Checklists).items(one)] == ["Early"]
            assert (one.mode.name, one.selection.name, one.usage()["requests"]) == ("plan", "scripted/other", 7)
        resumed.set_mode("build")
        await resumed.send("Instead")
    assert "Style from now on: terse" in model.requests[7].last and "Second" not in model.requests[7].text
    assert workspace.read("seen.txt") == "kept"  # the agent remembers the older content, so it must read again


async def test_a_fork_goes_its_own_way_with_the_undo_history_so_far(workspace, model):
    model.script(write("a", "1"), "A.", write("b", "1"), "B.", write("c", "1"), "C.")
    async with App(workspace.path) as app, await app.open_session() as original:
        await original.send("Make a")
        copy_id = app.service(SessionArchive).fork(original.id, "Other way")
        await original.send("Make b")
        async with await app.open_session(resume="other WAY", user=ScriptedUser(*["Go ahead"] * 2)) as copy:
            await copy.send("Make c")
            assert copy.id == copy_id and "Make b" not in model.requests[-1].text
            assert await app.service(FileHistory).changed(copy, turns_of(copy)) == [["a"], ["c"]]
            assert "+++ b/a" in (await copy.submit("/diff")).text
            await copy.submit("/undo 5")
            assert [path.name for path in workspace.path.glob("?")] == ["b"]
            await copy.submit("/redo")
            assert len(list(workspace.path.glob("?"))) == 3


async def test_files_that_a_rewind_kept_still_go_back_with_an_earlier_message(workspace, model):
    model.script("Hello.", write("a", "1"), "A.", "Fine.")
    async with App(workspace.path) as app, await app.open_session() as session:
        await session.send("Hi")
        await session.send("Make a")
        session.rewind()
        await session.send("Something else")
        files = app.service(FileHistory)
        assert await files.changed(session, turns_of(session)) == [["a"], []]
        session.rewind(2)
        model.script("Anew.")
        await session.send("A new start")
        assert [info.title for info in app.service(SessionStore).recent()] == ["A new start"]


async def test_a_first_release_log_names_no_checkpoints_and_its_files_go_back_too(workspace, model):
    model.script(write("a", "1"), "A.", "Nothing.", write("b", "1"), "B.", write("c", "1"), "C.")
    async with App(workspace.path) as app:
        async with await app.open_session() as session:
            for prompt in ("Go on", "Go on", "Go on", "Last"):
                await session.send(prompt)
        log = workspace.path / f".luxe/sessions/{session.id}.jsonl"
        lines = [line for line in log.read_text().splitlines(keepends=True) if "RecordedTurn" not in line]
        log.write_text("".join(lines).replace(',"outlasts_rewind":false', ""))
        async with await app.open_session(resume=session.id, user=ScriptedUser("Cancel")) as session:
            files, turns = app.service(FileHistory), turns_of(session)
            assert await files.changed(session, turns) == [["a"], [], ["b"], ["c"]]
            model.script(write("d", "1"), "D.")
            await session.send("Newer")
            session.rewind(2)
            turns = turns_of(session)
            assert await files.changed(session, turns) == [["a"], [], ["b", "c", "d"]]
            assert "3 files changed" in await files.restore(session, turns[1:], tell_agent=False)
    assert [path.name for path in workspace.path.glob("?")] == ["a"]


async def test_a_turn_whose_checkpoint_is_gone_is_not_passed_over_in_silence(workspace, model):
    model.script(write("a", "1"), "A.")
    async with App(workspace.path) as app, await app.open_session() as session:
        await session.send("Make a")
        shutil.rmtree(app.state_dir / "checkpoints/steps")
        report = await app.service(FileHistory).restore(session, turns_of(session), tell_agent=False)
    assert "1 older turn changed stays" in report


async def test_fork_needs_a_session_and_only_the_app_can_pick_one(workspace, model):
    with pytest.raises(ConfigError, match="Add --continue or --resume"):
        await App(workspace.path, fork=True).__aenter__()
    async with App(workspace.path, resume="?") as app:
        with pytest.raises(ConfigError, match="Pass --resume ID"):
            await app.open_session(resume=app.options.resume)


def test_headless_goes_on_in_a_copy_and_leaves_the_original_as_it_was(workspace, model, run_turn, luxe):
    model.script("Apples.", "Pears.")
    original = workspace.path / f".luxe/sessions/{run_turn('Fruit?').session.id}.jsonl"
    before = original.read_bytes()
    assert luxe("--headless", "--continue", "--fork", "-p", "More?").stdout.strip() == "Pears."
    assert model.requests[1].extends(model.requests[0]) and original.read_bytes() == before
    (copy,) = set(original.parent.glob("*.jsonl")) - {original}
    assert json.loads(copy.read_text().partition("\n")[0])["forked_from"] == original.stem
    assert copy.stat().st_mode & 0o777 == 0o600
