import asyncio
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from temporalio.client import Client
from temporalio.service import RPCError

from luxe_testkit import call, wait_until

CI_TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "luxe-ci"
TEMPORAL = shutil.which("temporal") or shutil.which("temporal", path=CI_TOOLS / "temporal/bin")
pytestmark = pytest.mark.skipif(
    not TEMPORAL, reason="needs Temporal's server, the `temporal` program, which is 600 MB. .ci/run installs it."
)
KEY = "sk-Zq81hTr5Lw02mXv7"


@pytest.fixture
def server(workspace, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    argv = [TEMPORAL, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    argv += ["--db-filename", str(tmp_path / "temporal.db")]
    # It calls nobody, and asks for a new run of the workflow so soon that a short list needs one.
    for setting in ("frontend.enableServerVersionCheck=false", "limit.historyCount.suggestContinueAsNew=10"):
        argv += ["--dynamic-config-value", setting]
    env = {**os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert any(str(port) in line for line in process.stdout)
            asyncio.run(wait_for_the_namespace(f"127.0.0.1:{port}"))
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


async def wait_for_the_namespace(server):
    """The server listens before it has one."""
    client = await Client.connect(server)
    while True:
        with suppress(RPCError):
            handle = await client.start_workflow("probe", id="probe", task_queue="probe")
            return await handle.terminate()
        await asyncio.sleep(0.2)


def history(server):
    async def read():
        client = await Client.connect(server)
        handle, runs = client.get_workflow_handle("luxe-fleet:luxe/move-on"), []
        while handle:
            events = (await handle.fetch_history()).events
            runs.append(b"".join(event.SerializeToString() for event in events))
            earlier = events[0].workflow_execution_started_event_attributes.continued_execution_run_id
            handle = earlier and client.get_workflow_handle(handle.id, run_id=earlier)
        return runs

    return asyncio.run(read())


def test_another_worker_goes_on_where_a_killed_one_was(workspace, model, remotes, fleet, luxe, server, monkeypatch):
    one, two = remotes.add("one"), remotes.add("two")
    remotes.list(one, two)
    remotes.plan(2)
    workspace.write("PLAN.md", workspace.read("PLAN.md") + f"Our key is {KEY}.\n")
    for name, value in {"OPENAI_API_KEY": KEY, "TEMPORAL_API_KEY": f"temporal-{KEY}", "TEMPORAL_TLS": "false"}.items():
        monkeypatch.setenv(name, value)
    run = ("--temporal", server, "--push", "--jobs", "1", "--worker-timeout", "5")
    release = threading.Event()

    def start_worker(name):
        home = workspace.home.with_name(name)
        shutil.copytree(workspace.home, home, ignore=shutil.ignore_patterns(".local"))
        return luxe.start("fleet", "worker", "--temporal", server, "--jobs", "1", env={"HOME": str(home)}, cwd=home)

    def hold_or_block(name, phase):
        if len(remotes.asked) == 3:
            release.wait(150)
        if name == "two" and remotes.asked.count((name, phase)) > 1:
            return call("phase_blocked", reason=f"{KEY} does not work")
        return None

    remotes.before_reply = hold_or_block
    assert fleet.run(*run, "--max-cost", "100", "--detach")[0] == 0
    killed = start_worker("killed")
    wait_until(lambda: len(remotes.asked) == 3)
    wait_until(lambda: time.sleep(0.5) or fleet.status()["spent"] == 2)
    killed.kill()
    survivor = start_worker("survivor")
    code, output = fleet.run(*run)
    assert code == 3 and "running already" in output, output
    assert (remotes.commits(one), remotes.asked.count(("one", 1))) == (["Part 1", "Part 2"], 2)
    assert [(row["status"], row["cost"]) for row in fleet.rows().values()] == [("accepted", 4), ("attention", 2)]
    runs = history(server)
    assert len(runs) > 1 and b"does not work" in runs[0] and KEY.encode() not in b"".join(runs)
    assert not list(workspace.home.with_name("survivor").glob(".local/share/luxe/**/.git"))

    # The parked phase is taken up in a fresh clone, with its work. ctrl+c stops it.
    remotes.before_reply = lambda name, phase: release.wait(150) and None
    asked = len(model.requests)
    coordinator = luxe.start("fleet", "run", "PLAN.md", "--repos", "repos.txt", *run)
    wait_until(lambda: len(model.requests) > asked)
    assert list(workspace.home.with_name("survivor").glob(".local/share/luxe/copies/**/part1.txt"))
    coordinator.send_signal(signal.SIGINT)
    assert coordinator.wait() == 130
    wait_until(lambda: time.sleep(0.5) or not fleet.status()["running"])
    assert (fleet.rows()["two"]["status"], survivor.poll()) == ("stopped", None)
    release.set()
