from luxe_core import App
from luxe_testkit import call


async def test_init_writes_agents_md_then_improves_it_and_spends_nothing_where_it_may_not_write(workspace, model):
    workspace.commit({".cursorrules": "Use tabs."})
    model.script(call("write", path="AGENTS.md", content="Use tabs.\n"), "Written.", "Improved.")
    async with App(workspace.path) as app:
        session = await app.open_session(mode="explore")
        assert "may not write AGENTS.md" in (await session.submit("/init")).detail and not model.requests
        session.set_mode("build")
        await session.submit("/init")
        await session.submit("/init mention $HOME")
    first, second = session.history.messages[0].text, session.history.messages[-2].text
    assert first.startswith("Write AGENTS.md") and ".cursorrules" in first
    assert second.startswith("Improve AGENTS.md") and second.endswith("mention $HOME")
    assert workspace.read("AGENTS.md") == "Use tabs.\n"
