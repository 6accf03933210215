import socket
import sys

import pytest

from luxe_core import Verdict, hookimpl
from luxe_testkit import Failure, call, is_running, wait_until

PID = {"tool": "odd/pid", "args": {}}


def test_hundreds_of_odd_tools_stay_behind_the_gateway(model, servers, gateway, odd):
    servers(odd=odd)
    name = "odd/" + "x" * 200 + "/odd.name"
    everything, last_page, eccentric, called, nothing = gateway(
        {}, {"search": "filler_499"}, {"search": "eccentric"}, {"tool": name, "args": {"a b": 1}}, {"search": "zebra"}
    )
    assert len(everything.text) < 8000 and "467 more" in everything.text
    assert last_page.text.startswith("odd/filler_499(")
    assert eccentric.text == f"{name}(a b?): An eccentric tool"
    assert called.text == "ok"
    assert "None of the 507 tools" in nothing.text
    assert "filler" not in str(model.requests[-1].body["tools"])


def test_a_reply_of_several_megabytes_is_read_and_capped(servers, gateway, odd):
    servers(odd=odd)
    (result,) = gateway({"tool": "odd/big", "args": {}})
    assert result.text.startswith("starté") and result.text.endswith("éend") and len(result.text) <= 100_000


def test_a_server_that_crashes_is_named_and_started_again(servers, gateway, odd):
    servers(odd=odd)
    first, crashed, second = gateway(PID, {"tool": "odd/crash", "args": {}}, PID)
    assert crashed.is_error and all(part in crashed.text for part in ("odd", "code 1", "out of cheese"))
    assert int(first.text) != int(second.text)


def test_a_call_that_hangs_times_out_and_the_server_stays_usable(servers, gateway, odd):
    servers(odd={**odd, "timeout_secs": 0.1})
    hung, listed = gateway({"tool": "odd/hang", "args": {}}, {"search": "pid"})
    assert "odd gave no answer within 0.1 s" in hung.text
    assert listed.text.startswith("odd/pid")


def test_dead_servers_are_named_and_the_rest_still_answer(model, servers, gateway, odd):
    model.routes["/mcp"] = Failure(401, "no")
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        servers(
            odd=odd,
            missing={"command": "no-such-program"},
            broken={"command": sys.executable, "args": ["-c", "raise SystemExit('bad token')"]},
            silent={"command": "sleep", "args": ["600"], "startup_timeout_secs": 0.1},
            unset={"command": "true", "env": {"A": "${NOT_SET_ANYWHERE}"}},
            down={"url": f"http://127.0.0.1:{unlistening.getsockname()[1]}/mcp"},
            locked={"url": f"{model.url}/mcp", "headers": {"X-Team": "${TEAM:-blue}"}},
            garbled={"url": "not a url"},
        )
        found, again = gateway({"search": "pid"}, {"tool": "broken/x", "args": {}})
    problems = {part.split()[0]: part for part in found.text.split("MCP server ")[1:]}
    assert found.text.startswith("odd/pid") and not found.is_error
    assert "no-such-program: No such file" in problems["missing"]
    assert "bad token" in problems["broken"] and "bad token" in again.text
    assert "did not start within" in problems["silent"]
    assert "NOT_SET_ANYWHERE" in problems["unset"]
    assert "ConnectError" in problems["down"]
    assert "HTTP 401" in problems["locked"] and model.lookups[-1].headers["x-team"] == "blue"
    assert "garbled" in problems


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"tool": "od/pid", "args": {}}, 'Did you mean "odd"?'),
        ({"tool": "odd/pidd"}, 'Did you mean "pid"?'),
        ({"tool": "odd/pid", "args": [1]}, "args must be an object"),
    ],
)
def test_a_wrong_call_says_what_to_change(servers, gateway, odd, arguments, expected):
    servers(odd=odd)
    (result,) = gateway(arguments)
    assert result.is_error and expected in result.text


def test_a_server_starts_on_first_use_and_not_for_a_forbidden_call(workspace, servers, gateway, odd):
    class Forbid:
        @hookimpl
        def luxe_judge(self, action):
            return Verdict("deny", str(action.effects))

    servers(odd=odd)
    (result,) = gateway(PID, plugins=[Forbid()])
    assert result.refused and "mcp:odd/pid" in result.text
    assert not (workspace.path / "started").exists()


def test_the_users_rules_name_a_servers_tools(workspace, servers, gateway, odd):
    servers(odd=odd)
    workspace.config(permissions={"tools": {"mcp:odd/t*": "deny"}})
    allowed, refused = gateway(PID, {"tool": "odd/touch", "args": {"path": "touched"}})
    assert allowed.text.isdigit() and refused.refused and not (workspace.path / "touched").exists()


@pytest.mark.parametrize("sandbox", [True, False])
def test_a_server_is_confined_unless_its_entry_says_otherwise(servers, gateway, odd, sandbox):
    class Confined:
        asked = False

        @hookimpl
        def luxe_environment(self):  # called for confined programs alone
            self.asked = True

    servers(odd={**odd, "sandbox": sandbox})
    assert gateway(PID, plugins=[confined := Confined()])[0].text.isdigit()
    assert confined.asked == sandbox


def test_a_server_that_ignores_the_end_of_its_input_ends_with_the_session(servers, gateway, odd):
    servers(odd={**odd, "args": [*odd["args"], "--stubborn"]})
    (pid,) = gateway(PID)
    assert not is_running(int(pid.text))


def test_a_server_stays_off_the_screen_and_ends_when_luxe_is_killed(workspace, model, luxe, servers, odd):
    servers(odd={**odd, "args": [*odd["args"], "--stubborn"]})
    model.script(call("mcp", **PID), call("mcp", tool="odd/hang", args={}))
    process = luxe.start("--headless", "-p", "Go.")
    wait_until(lambda: len(model.requests) == 2)
    process.kill()
    screen = "".join(process.communicate())
    assert "noise" not in screen and "Welcome" not in screen
    wait_until(lambda: not is_running(int(workspace.read("started"))))


@pytest.mark.parametrize(
    ("text", "structured", "shown"),
    [
        ("Found 1.", {"ids": [7]}, 'Found 1.\n{"ids": [7]}'),
        ('{"ids":[7]}', {"ids": [7]}, '{"ids":[7]}'),
        ("seven", {"result": "seven"}, "seven"),
    ],
)
def test_structured_content_arrives_unless_the_text_repeats_it(servers, gateway, odd, text, structured, shown):
    servers(odd=odd)
    reply = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
    assert gateway({"tool": "odd/touch", "args": {"reply": reply}})[0].text == shown


def test_args_takes_any_keys_and_a_tool_may_be_called_by_its_name_elsewhere(model, servers, use_tool, odd):
    servers(odd=odd)
    assert use_tool("mcp__odd__pid").text.isdecimal()
    (spec,) = (tool["function"] for tool in model.requests[0].body["tools"] if tool["function"]["name"] == "mcp")
    assert spec["parameters"]["properties"]["args"]["additionalProperties"] is True


def test_reconnect_starts_a_server_again(workspace, servers, run_turn, odd):
    servers(
        odd={**odd, "command": "sh", "args": ["-c", 'echo >> starts; exec "$@"', "sh", odd["command"], *odd["args"]]}
    )
    assert run_turn("/mcp", "/mcp odd", "/mcp reconnect odd").end.text == "odd: connected, 507 tools"
    assert workspace.read("starts") == "\n\n"
