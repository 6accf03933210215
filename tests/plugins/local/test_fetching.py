import fcntl
import os
import tomllib
from pathlib import Path

import pytest

from luxe_core import App, Catalog, ConfigError, LuxeError, Notice
from luxe_local.offers import OFFERS
from luxe_local.runtime import REQUIREMENT
from luxe_testkit import Raw, ScriptedUser

NAME = "local/qwen3.5-4b"


@pytest.fixture
def agree(model, run_turn):
    """Run a turn on the offered model, saying yes to what it needs."""
    model.reply = "Hello."
    return lambda: run_turn(model=NAME, user=ScriptedUser("Yes"))


def test_first_use_asks_once_then_installs_downloads_and_answers(workspace, model, run_turn, index, hub):
    workspace.write("uv.toml", "an untrusted project's settings, which no installer may read")
    model.reply, user = "Hello.", ScriptedUser("Yes")
    turn = run_turn(model=NAME, user=user)
    (asked,) = user.questions
    assert asked.consent
    assert all(part in asked.question for part in (REQUIREMENT, "2.7 GB", hub.server.url))
    assert turn.end.text == "Hello."
    assert hub.path.read_bytes() == hub.weights
    assert any("100%" in notice.text for notice in turn.of(Notice))
    assert run_turn(model=NAME).end.text == "Hello."
    assert hub.offsets == [0]


def test_it_installs_with_neither_pip_nor_uv_at_hand(agree, index, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert agree().end.text == "Hello."


def test_a_failed_install_leaves_nothing(workspace, agree, index):
    for wheel in index.iterdir():
        wheel.write_text("not a wheel")
    assert f"Cannot install {REQUIREMENT}" in agree().end.detail
    assert not list((workspace.home / ".local/state/luxe/local").iterdir())


def test_nothing_is_fetched_without_a_yes(workspace, run_turn, index, hub):
    with pytest.raises(ConfigError, match=r"Run `luxe local install qwen3\.5-4b`"):
        run_turn(model=NAME, flags={"on_ask": "allow"})
    assert run_turn(model=NAME, user=ScriptedUser("Not now")).end.exit_code == 2
    assert not hub.server.lookups
    assert not (workspace.home / ".local/state/luxe/local").exists()


def test_the_command_needs_a_yes_and_resumes_where_the_last_one_broke_off(luxe, runtime, hub):
    unasked = luxe("local", "install", NAME)
    assert (unasked.returncode, "--yes" in unasked.stderr, hub.offsets) == (2, True, [])
    hub.limits = [100_000, 50_000, 0]
    broken = luxe("local", "install", NAME, "--yes")
    assert (broken.returncode, "resume" in broken.stderr, hub.path.exists()) == (1, True, False)
    done = luxe("local", "install", NAME, "--yes")
    assert (done.returncode, "100%" in done.stderr) == (0, True)
    assert hub.offsets == [0, 100_000, 150_000, 150_000]
    assert hub.path.read_bytes() == hub.weights


@pytest.mark.parametrize(("kept", "ranges"), [(1000, False), (None, True)])
def test_a_server_without_ranges_or_a_finished_part_still_gives_the_file(agree, runtime, hub, kept, ranges):
    hub.partial.parent.mkdir(parents=True)
    hub.partial.write_bytes(hub.weights[:kept])
    hub.ranges = ranges
    assert agree().end.text == "Hello."
    assert hub.path.read_bytes() == hub.weights


def test_a_damaged_download_is_never_used(agree, runtime, hub):
    hub.partial.parent.mkdir(parents=True)
    hub.partial.write_bytes(b"an older revision")
    assert "checksum" in agree().end.detail
    assert not hub.path.exists()
    assert agree().end.text == "Hello."


@pytest.mark.parametrize("answer", [Raw("gone", 404), Raw("<html>Sign in</html>", content_type="text/html")])
def test_an_error_page_is_not_taken_for_the_model(agree, runtime, hub, answer):
    hub.server.routes["/storage"] = answer
    assert "sent no file" in agree().end.detail
    assert not hub.path.exists()


def test_two_downloads_never_share_a_file(agree, runtime, hub):
    hub.partial.parent.mkdir(parents=True)
    with hub.partial.open("wb") as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        assert "Another Luxe" in agree().end.detail


async def test_offers_fit_the_memory_and_are_never_chosen_unasked(workspace, hub, monkeypatch):
    real = os.sysconf
    pages = 7.7 * 2**30 // real("SC_PAGE_SIZE")
    monkeypatch.setattr(os, "sysconf", lambda name: int(pages) if name == "SC_PHYS_PAGES" else real(name))
    hub.path.parent.mkdir(parents=True)
    hub.path.with_name(OFFERS["qwen3.8-27b"].file).touch()
    async with App() as app:
        notes = {model.name: model.note.partition(";")[0] for model in await app.service(Catalog).available()}
        with pytest.raises(LuxeError, match="No model is chosen"):
            await app.open_session()
    assert notes == {NAME: "2.7 GB to download", "local/qwen3.8-27b": "downloaded"}
    assert not hub.server.lookups


def test_the_extra_names_the_version_that_first_use_installs():
    manifest = tomllib.loads((Path(__file__).parents[3] / "plugins/local/pyproject.toml").read_text())
    assert manifest["project"]["optional-dependencies"] == {"local": [REQUIREMENT]}
