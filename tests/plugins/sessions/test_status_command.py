from luxe_core import App, SlashCommand, hookimpl


async def test_status_says_where_the_session_stands(workspace, model):
    workspace.commit({"a.txt": "a"})
    workspace.git("switch", "--quiet", "-c", "topic")
    workspace.write("a.txt", "b")
    model.script("Hello.")
    async with App(workspace.path) as app:
        session = await app.open_session()
        await session.send("Hi")
        report = (await session.submit("/status")).text
    facts = {line[:13].strip(): line[13:] for line in report.splitlines()}
    assert (facts["Session"], facts["Git"], facts["Sandbox"]) == (session.id, "topic, 1 uncommitted change", "on")
    assert facts["Model"].startswith("scripted/m") and "in 1 request" in facts["Spent"]


async def test_status_does_not_claim_a_sandbox_that_is_not_there(workspace, model):
    workspace.config(plugins={"disabled": ["sandbox"]})
    async with App(workspace.path) as app:
        assert "commands can write anywhere" in (await (await app.open_session()).submit("/status")).text


async def test_a_plugin_that_had_the_name_first_keeps_it(workspace, model):
    class Older:
        @hookimpl
        def luxe_slash_commands(self):
            async def run(session, argument):
                return "Mine."

            yield SlashCommand("status", "An older command", run)

    async with App(workspace.path, plugins=[Older()]) as app:
        assert (await (await app.open_session()).submit("/status")).text == "Mine."
