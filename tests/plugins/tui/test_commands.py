import json

import pytest

from luxe_testkit import call


@pytest.fixture
def first_run(workspace, model):
    workspace.models(default_model=None)


async def test_the_first_message_opens_the_model_picker_and_is_kept(app, model, first_run):
    model.script("Hello there.")
    async with app() as seat:
        seat.send("Hi")
        await seat.asked("PROVIDER/ID")
        seat.press("escape")
        await seat.until(lambda: not seat.ui.panel.pending)
        assert seat.draft == "Hi" and not model.requests
        seat.press("enter")
        await seat.asked("❯ scripted/m")
        seat.press("enter")
        await seat.idle("Hello there.")
        assert seat.draft == ""


async def test_a_typed_model_and_a_new_key_are_stored_privately(app, model, workspace, first_run):
    lab = {"base_url": f"{model.url}/v1", "api_key": "$LAB_KEY"}
    workspace.models(providers={"lab": lab})
    model.script("Unlocked.")
    async with app("Hi") as seat:
        await seat.asked("Model")
        seat.send("lab/big:7b")
        await seat.asked("Key for lab")
        seat.paste("sk-very-secret-key\n")
        await seat.until("••••")
        assert "secret" not in seat.text
        seat.press("enter")
        await seat.idle("Unlocked.")
        seat.send("/model")
        await seat.asked("Model")
        seat.send("replace")
        await seat.asked("Key for lab")
    path = workspace.config_dir / "models.json"
    assert path.stat().st_mode & 0o777 == 0o600
    assert json.loads(path.read_text())["providers"] == {
        "scripted": {"base_url": lab["base_url"]},
        "lab": lab | {"api_key": "sk-very-secret-key"},
    }
    assert model.requests[0].model == "big:7b"


async def test_model_and_thinking_outlast_a_new_session(app):
    async with app(model="scripted/flagged") as seat:
        seat.send("/model scripted/other")
        await seat.asked("does not list")
        seat.send("anyway")
        await seat.until(lambda: seat.session.model.id == "other")
        seat.send("/thinking")
        await seat.asked("xhigh")
        seat.send("high")
        await seat.until("scripted/other · high")
        before = seat.session
        seat.send("/new")
        await seat.until(lambda: seat.session is not before)
        assert (seat.session.model.id, seat.session.thinking) == ("other", "high")
        seat.send("/model nowhere/m")
        await seat.until('Unknown provider "nowhere"')


async def test_help_lists_every_command(app):
    async with app("/help", size=(100, 60)) as seat:
        await seat.until("Keys")
        names = "model thinking style add-dir review undo diff compact new sessions cost copy export quit mode royal"
        assert [name for name in names.split() if f" /{name} " not in seat.text] == []


async def test_sessions_goes_back_to_an_earlier_conversation_and_export_saves_it(app, model, workspace):
    asking = call("question", questions=[{"question": "Name?"}])
    model.script(call("write", path="a.py", content="x = 1\n"), asking, "First reply.")
    async with app("First prompt", size=(80, 30)) as seat:
        await seat.asked("Name?")
        seat.send("wc")
        await seat.idle("First reply.")
        seat.send("/new")
        await seat.until(lambda: "First" not in seat.text)
        seat.send("/sessions")
        await seat.until("Go on with a session")
        seat.press("enter")
        await seat.until(lambda: "First reply." in seat.text and not seat.ui.is_covered)
        assert "write a.py  +1" in seat.text and "→ wc" in seat.text
        seat.send("/export talk.md")
        await seat.idle("Exported")
        seat.send("/export a.py")
        await seat.idle("already")
    assert all(part in workspace.read("talk.md") for part in ("First prompt", "+x = 1", "First reply."))
    assert workspace.read("a.py") == "x = 1\n"


async def test_diff_is_coloured_and_undo_takes_the_turn_back(app, model, workspace):
    model.script(call("bash", command="echo made > a.txt"), "Made.")
    async with app("Go", size=(80, 40)) as seat:
        await seat.idle("Made.")
        await seat.until("1 file")
        seat.send("/diff")
        await seat.idle("1 + made")
        seat.press("escape")
        await seat.until("Made.")
        seat.send("/undo")
        await seat.asked("Question")
        seat.press("1")
        await seat.until(lambda: "1 file" not in seat.text.split("\n")[-1])
    assert not (workspace.path / "a.txt").exists()


async def test_copy_takes_the_source_text(app, model):
    model.script("Run **this**:\n\n```sh\nmake\tall\n```")
    async with app("Go") as seat:
        await seat.idle("make")
        seat.send("/copy")
        await seat.asked("❯ Reply")
        seat.press("down", "enter")
        await seat.until("Copied")
        assert seat.ui.clipboard == "make\tall"


async def test_the_mouse_can_be_given_back_and_quit_leaves(app):
    async with app() as seat:
        seat.send("/mouse")
        await seat.until("The terminal has the mouse")
        assert "\x1b[?1000l" in seat.written[0]
        seat.send("/quit")
        await seat.until(lambda: seat.ui.return_code == 0)
