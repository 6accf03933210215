"""What the editor's history calls a session."""


async def test_a_named_session_is_listed_by_its_name(connect, model, workspace):
    model.script("Fine.")
    async with connect() as editor:
        await editor.say("Hello.")
        await editor.say("/rename parser work")
        (listed,) = (await editor.agent.list_sessions(cwd=str(workspace.path))).sessions
    assert listed.title == "parser work"
