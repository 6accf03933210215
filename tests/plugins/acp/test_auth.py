import pytest
from acp import RequestError, schema

from luxe_testkit import Failure

AUTH_REQUIRED = RequestError.auth_required().code


def give_key(workspace, model, key):
    workspace.models(providers={"scripted": {"base_url": f"{model.url}/v1", "api_key": key}})


async def refused(request, words):
    with pytest.raises(RequestError, match=words) as raised:
        await request
    assert raised.value.code == AUTH_REQUIRED


async def test_with_no_key_the_editor_is_told_to_sign_in(workspace, connect, model):
    async with connect() as editor:
        agent = editor.agent
        (method,) = editor.greeting.auth_methods
        with_terminal = schema.ClientCapabilities(auth=schema.AuthCapabilities(terminal=True))
        terminal, _ = (await agent.initialize(protocol_version=1, client_capabilities=with_terminal)).auth_methods
        assert (terminal.type, terminal.args) == ("terminal", ["--set-up"])

        give_key(workspace, model, "$MISSING_KEY")
        await refused(agent.new_session(cwd=str(workspace.path), mcp_servers=[]), "set MISSING_KEY")
        await refused(agent.authenticate(method_id=method.id), "set MISSING_KEY")
        with pytest.raises(RequestError, match="no auth method"):
            await agent.authenticate(method_id="other")

        give_key(workspace, model, "a-key-that-was-pasted")
        await agent.authenticate(method_id=method.id)
        await editor.open(workspace.path)

        (workspace.config_dir / "models.json").unlink()
        await refused(agent.new_session(cwd=str(workspace.path), mcp_servers=[]), "no model to use")


async def test_a_thread_goes_on_once_a_missing_or_refused_key_is_replaced(workspace, connect, model):
    give_key(workspace, model, "$MISSING_KEY")
    workspace.models(providers={"other": {"base_url": f"{model.url}/v1"}}, models={"other/m": {}})
    model.script(Failure(401, "bad key"), Failure(400, "something else"), "Hello.")
    async with connect() as editor:
        await refused(editor.say("Hi."), "set MISSING_KEY")
        give_key(workspace, model, "the-first-key")
        await refused(editor.say("Hi."), "bad key")
        give_key(workspace, model, "the-second-key")
        with pytest.raises(RequestError, match="something else") as raised:
            await editor.say("Hi.")
        assert raised.value.code != AUTH_REQUIRED
        assert await editor.say("Hi.") == "end_turn"
    assert model.requests[-1].headers["authorization"] == "Bearer the-second-key"
