"""Which profile a model gets, and what the small one changes. The model is scripted."""

import pytest

from luxe_testkit import call

LLAMA_CPP = {"default_generation_settings": {"n_ctx": 16_384}}


def profile_seen(request):
    if "response_format" in request.body:
        return "guided"
    return "standard" if "todo" in request.tool_names else "small"


@pytest.mark.parametrize(
    ("is_local", "name", "settings", "profile"),
    [
        (False, "tiny-1b", {}, "standard"),
        (True, "smollm3", {}, "guided"),
        (True, "llama3.2", {}, "guided"),
        (True, "devstral", {}, "small"),
        (True, "unknown", {}, "small"),
        (True, "Qwen3-4B-Q8_0", {}, "guided"),
        (True, "qwen3-coder:30b-a3b", {}, "small"),
        (True, "smollm3", {"use": "standard"}, "standard"),
        (False, "any", {"use": "guided"}, "guided"),
        (True, "coder", {"use": "standard", "models": {"scripted/co*": "small"}}, "small"),
    ],
)
def test_the_profile_goes_by_the_server_the_size_and_the_settings(
    workspace, model, run_turn, is_local, name, settings, profile
):
    if is_local:
        model.routes["/props"] = LLAMA_CPP
        sizes = {"smollm3": 3_075_098_624, "devstral": 23_572_403_200}
        model.routes["/v1/models"] = {"data": [{"id": id, "meta": {"n_params": size}} for id, size in sizes.items()]}
        on_ollama = {"model_info": {"general.parameter_count": 3_212_749_888}}
        model.routes["/api/show"] = lambda request: on_ollama if request.body["model"] == "llama3.2" else {}
    workspace.config(profile=settings)
    model.script("Hi.")
    assert run_turn(model=f"scripted/{name}").end.text == "Hi."
    assert [profile_seen(request) for request in model.requests] == [profile]


def test_a_small_model_sees_the_files_and_fewer_tools_but_may_call_the_rest(workspace, model, run_turn):
    workspace.config(profile={"use": "small"})
    workspace.write("src/app.py", "")
    model.script(call("glob", pattern="*.py"), "Done.")
    assert run_turn().results[0].text == "src/app.py"
    first = model.requests[0]
    assert sorted(first.tool_names) == ["bash", "edit", "grep", "read", "test", "write"]
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in first.body["tools"]}
    assert list(tools["grep"]["properties"]) == ["pattern"]
    assert "Files in the project: src/app.py" in first.last
    assert model.requests[1].extends(first)


def test_a_large_project_is_listed_by_its_top_folder(workspace, model, run_turn):
    workspace.config(profile={"use": "small"})
    for number in range(100):
        workspace.write(f"src/file_{number}.py", "")
    model.script("Done.")
    run_turn()
    assert "100 files. At its top are: src/\n" in model.requests[0].last


def test_a_tool_that_the_mode_asks_for_is_offered(workspace, model, run_turn):
    workspace.config(profile={"use": "small"})
    model.script("Done.")
    run_turn(flags={"mode": "review"})
    assert "todo" in model.requests[0].tool_names
