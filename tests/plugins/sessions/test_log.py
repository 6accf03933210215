import json
import shutil

import pytest

from luxe_core import App, ConfigError
from luxe_testkit import call


def log_of(workspace):
    (path,) = (workspace.path / ".luxe/sessions").glob("*.jsonl")
    return path


def test_a_resume_extends_the_last_request_and_keeps_the_bill(workspace, model, run_turn):
    model.script(call("bash", command="echo one"), "First.", "Second.")
    run_turn("Start.")
    turn = run_turn("More.", resume=log_of(workspace).stem[-6:])
    assert model.requests[2].extends(model.requests[1])
    assert turn.session.ledger["scripted/m"].calls == 3
    assert json.loads(log_of(workspace).read_text().partition("\n")[0])["version"] == 1


def test_a_log_cut_anywhere_resumes_with_every_finished_step(workspace, model, run_turn):
    model.script(call("bash", command="echo step-one"), call("bash", command="echo step-two"), "Done.")
    run_turn()
    path = log_of(workspace)
    whole = path.read_bytes()
    model.reply = lambda request: "Back."
    ends = [index + 1 for index, byte in enumerate(whole) if byte == 10]
    for cut in (*ends, *(end - 9 for end in ends[1::3])):
        path.write_bytes(whole[:cut])
        finished = [line for line in whole[:cut].split(b"\n")[:-1] if b'"tool_result"' in line]
        assert run_turn(resume=path.stem).end.text == "Back."
        assert sum("step-" in result for result in model.requests[-1].results) == len(finished)
    run_turn(resume=path.stem)
    assert model.requests[-1].extends(model.requests[-2])


def test_earlier_sessions_survive_a_command_that_deletes_them_but_not_the_user(workspace, model, run_turn):
    model.script(call("bash", command="true"), "Kept.", call("bash", command="true"), "Unwanted.")
    run_turn()
    kept = log_of(workspace)
    run_turn()
    (unwanted,) = set(kept.parent.glob("*.jsonl")) - {kept}
    unwanted.unlink()
    workspace.write("clean.sh", "git clean -qfdx")
    model.script(call("bash", command="sh clean.sh"), "Clean.")
    app = run_turn().session.app
    assert "Kept." in kept.read_text()
    assert len(list(kept.parent.glob("*.jsonl"))) == 2
    assert not list(app.state_dir.rglob(unwanted.name))


def test_a_deleted_log_is_written_again_whole(workspace, model, run_turn):
    model.script(
        call("bash", command="echo early"), lambda _: shutil.rmtree(workspace.path / ".luxe") or "Done.", "Back."
    )
    run_turn()
    run_turn(resume=log_of(workspace).stem)
    assert "early" in model.requests[-1].results[0]


def test_a_log_that_cannot_be_written_is_said_and_the_turn_goes_on(workspace, model, run_turn):
    (workspace.path / ".luxe").mkdir()
    (workspace.path / ".luxe/sessions").symlink_to(workspace.home)
    model.script("Done.")
    turn = run_turn()
    assert turn.end.text == "Done."
    assert any("not being saved" in warning for warning in turn.warnings)
    assert not list(workspace.home.glob("*.jsonl"))


def test_a_key_that_the_model_writes_is_not_stored(workspace, model, run_turn):
    workspace.models(providers={"lab": {"base_url": model.url, "api_key": "sk-secret-123456"}})
    model.script(call("bash", command="echo sk-secret-123456"), "It is sk-secret-123456.")
    run_turn()
    assert "sk-secret" not in log_of(workspace).read_text()


def test_a_newer_format_is_refused(workspace, run_turn):
    workspace.write(".luxe/sessions/x.jsonl", '{"version": 99, "type": "session_started"}\n')
    with pytest.raises(ConfigError, match="newer Luxe"):
        run_turn(resume="x")


def test_an_edited_log_cannot_loosen_the_mode(workspace, model, run_turn):
    workspace.config(agent={"default_mode": "approve", "on_ask": "deny"})
    model.script("One.", "Two.")
    run_turn()
    with log_of(workspace).open("a") as log:
        log.write('{"type": "mode_changed", "mode": "build"}\n')
    assert run_turn(resume=log_of(workspace).stem).session.mode.name == "approve"


async def test_a_session_is_open_in_one_luxe_at_a_time(model):
    model.script("One.")
    async with App() as first, App() as second:
        session = await first.open_session()
        await session.send("Hi.")
        with pytest.raises(ConfigError, match="open in another Luxe"):
            await second.open_session(resume=session.id)


def test_continue_takes_the_latest_and_needs_one(model, run_turn, luxe):
    assert luxe("--headless", "-c", "-p", "Hi").returncode == 2
    model.script("A.", "B.", "C.")
    run_turn("Older task.")
    run_turn("Newer task.")
    assert [line.split("  ")[-1] for line in luxe("sessions").stdout.splitlines()] == ["Newer task.", "Older task."]
    luxe("--headless", "-c", "-p", "More.")
    assert "Newer task." in model.requests[-1].text
