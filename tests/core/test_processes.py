import asyncio
import shutil
import signal
import sys

import pytest

from luxe_core import App
from luxe_core.system import reaper
from luxe_testkit import call, is_running, wait_until

# Leaves its session, its parent and its environment behind.
DAEMON = "(env -i setsid sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 999' >/dev/null 2>&1 &)"
REDIS = "redis-server --port 0 --unixsocket redis.sock --daemonize yes --pidfile pid --save ''"
UNTIL_STARTED = "; until [ -s pid ]; do sleep 0.01; done"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a daemon is found by its environment")


def test_a_timeout_lets_a_trap_run_and_is_no_success(workspace, use_tool):
    result = use_tool("bash", command="trap 'sleep 0.1; echo tidied; exit 0' TERM; sleep 999 & wait", timeout=0.5)
    assert result.is_error and result.text.startswith("tidied\n[Timed out")


async def test_a_stop_during_a_commit_leaves_no_lock(workspace, model):
    workspace.commit({"a": "1"})
    workspace.write("a", "2")
    workspace.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch started; sleep 999").chmod(0o755)
    model.script(call("bash", command="git commit -am Two"))
    async with App() as app:
        session = await app.open_session()
        turn = asyncio.create_task(session.send("Go."))
        await asyncio.to_thread(wait_until, (workspace.path / "started").exists)
        assert (workspace.path / ".git/index.lock").exists()
        session.cancel()
        await turn
    assert not (workspace.path / ".git/index.lock").exists()


async def test_a_program_that_ignores_the_request_is_killed(workspace, monkeypatch):
    monkeypatch.setattr(reaper, "GRACE_SECS", 0.1)
    async with App() as app:
        done = await app.runner.run(["bash", "-c", "trap '' TERM; sleep 999 & echo $!; wait"], timeout=0.5)
        assert done.code == -signal.SIGKILL
        assert not is_running(int(done.output))


@linux_only
@pytest.mark.parametrize("start", [DAEMON, REDIS], ids=["sh", "redis"])
@pytest.mark.parametrize("is_killed", [False, True], ids=["exit", "kill"])
def test_no_daemon_outlives_luxe(workspace, model, luxe, start, is_killed):
    if start == REDIS and not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    check = "kill -0 $(cat pid) && cp pid copy && mv copy alive" + ("; sleep 999" if is_killed else "")
    model.script(call("bash", command=start + UNTIL_STARTED), call("bash", command=check), "Done.")
    process = luxe.start("--headless", "-p", "Go.")
    wait_until((workspace.path / "alive").exists)
    pid = int(workspace.read("alive"))
    if is_killed:
        process.kill()
    process.communicate()
    wait_until(lambda: not is_running(pid), seconds=20)


@pytest.mark.parametrize("by_limit", [reaper._MARKS_BY_LIMIT, False])
async def test_ending_one_program_spares_the_daemon_of_another(workspace, monkeypatch, by_limit):
    monkeypatch.setattr(reaper, "_MARKS_BY_LIMIT", by_limit)
    code = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(999)"
    daemon = f"{sys.executable} -S -c '{code}' > $0 & until [ -s $0 ]; do sleep 0.01; done"
    async with App() as app:
        await app.runner.run(["bash", "-c", daemon, "first"], timeout=60)
        second = app.runner.start(["bash", "-c", f"{daemon}; touch ready; wait", "second"])
        await asyncio.to_thread(wait_until, (workspace.path / "ready").exists)
        await second.kill()
        assert [is_running(int(workspace.read(name))) for name in ("first", "second")] == [True, False]
    assert not is_running(int(workspace.read("first")))
