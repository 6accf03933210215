"""Background commands as the user meets them."""

import asyncio

from luxe_core import App, BackgroundJobs
from luxe_testkit import call, is_running


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_the_user_lists_reads_and_stops_a_job_and_the_agent_loses_no_output(workspace, model):
    server = "printf '\\033[32mpid %s\\n' $$; touch up; exec sleep 999"
    model.script(call("bash", command=server, background=True), "Started.", call("job", id=1), "Read.")
    async with App(workspace.path) as app:
        session = await app.open_session()
        assert (await session.submit("/jobs")).text == "There are no background jobs."
        assert (await session.submit("/jobs stop 1")).exit_code == 1
        await session.send("Serve")
        await until((workspace.path / "up").exists)
        assert (await session.submit("/jobs")).text.startswith("1  running for ")
        pid = int((await session.submit("/jobs 1")).text.rpartition("│ pid ")[2])
        assert "The jobs are: 1." in (await session.submit("/jobs stop 7")).detail
        assert (await session.submit("/jobs stop 1")).text.startswith("Stopped job 1")
        assert not is_running(pid) and "1  stopped" in (await session.submit("/jobs")).text
        await session.send("Look")
        assert session.history.messages[-2].text.startswith(f"pid {pid}")
    assert b"The user stopped job 1." in model.requests[-1].raw


async def test_a_command_that_is_let_go_becomes_a_job_and_a_wait_for_it_can_be_let_go_too(workspace, model):
    model.script(call("bash", command="echo one; touch up; sleep 999"), call("job", id=1, action="wait"), "Done.")
    async with App(workspace.path) as app:
        session, jobs = await app.open_session(), app.service(BackgroundJobs)
        turn = asyncio.create_task(session.send("Go"))
        await until((workspace.path / "up").exists)
        jobs.let_go(session)
        await until(lambda: jobs.is_attending(session))
        jobs.let_go(session)
        await turn
        moved, waited = (session.history.messages[index].text for index in (2, 4))
        assert moved.startswith("one\n[The user moved this to the background, as job 1.")
        assert "go on without waiting" in waited and jobs.jobs(session)[0].is_running
