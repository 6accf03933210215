from luxe_core import App
from luxe_headless.run import run_once


async def test_sessions_fails_unless_it_names_one_and_then_says_how_to_go_on(workspace, model, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    model.script("Hello.")
    async with App() as app:
        async with await app.open_session() as earlier:
            await earlier.send("Hi")
        lines = ("/sessions", "/sessions nonesuch", f"/sessions {earlier.id[-6:]}")
        assert [await run_once(app, line) for line in lines] == [2, 2, 0]
    assert f"--resume {earlier.id}" in capsys.readouterr().err
