import asyncio

import pytest

from luxe_core import App, hookimpl
from luxe_core.checks import Gate, GateResult
from luxe_loop.engine.options import Options
from luxe_loop.engine.run import run_plan
from luxe_testkit import call


async def passes(run):
    return GateResult("pass" if [change.path for change in run.changes.files] == ["a.txt"] else "fail")


async def raises(run):
    raise ValueError("broken")


async def hangs(run):
    await asyncio.sleep(99)


async def says_nothing(run):
    return None


@pytest.mark.parametrize(("check", "code"), [(passes, 0), (raises, 3), (hangs, 3), (says_nothing, 3)])
async def test_a_gate_is_chosen_by_name_and_passes_only_by_saying_so(workspace, model, check, code):
    class Plugin:
        @hookimpl
        def luxe_gates(self):
            yield Gate("mine", check)

    workspace.commit({"PLAN.md": "Write a.txt."})
    workspace.config(gate={"use": ["mine"], "max_secs": 1})
    model.script(call("write", path="a.txt", content="a"), call("phase_done", summary="Done."))
    async with App(workspace.path, plugins=[Plugin()]) as app:
        assert (await run_plan(app, Options(max_turns=1), [(events := []).append])).exit_code == code
    if check is hangs:
        assert "the mine gate has run for" in str(events)
