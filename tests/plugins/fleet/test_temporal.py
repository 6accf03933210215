import asyncio
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from temporalio.client import Client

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
        assert any(str(port) in line for line in process.stdout)
        yield f"127.0.0.1:{port}"
        process.kill()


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


def test_a_killed_worker_and_one_presumed_dead_leave_each_phase_committed_once(
    workspace, remotes, fleet, luxe, server, monkeypatch
):
    one, two = remotes.add("one"), remotes.add("two")
    remotes.list(one, two)
    remotes.plan(3)
    workspace.write("PLAN.md", workspace.read("PLAN.md") + f"Our key is {KEY}.\n")
    run = ("--temporal", server, "--push", "--jobs", "1", "--worker-timeout", "5")
    release = {2: threading.Event(), 3: threading.Event()}

    def start_worker(name):
        home = workspace.home.with_name(name)
        shutil.copytree(workspace.home, home, ignore=shutil.ignore_patterns(".local"))
        return luxe.start("fleet", "worker", "--temporal", server, env={"HOME": str(home)}, cwd=home), home

    def hold_the_first_try(name, phase):
        if name == "two":
            return call("phase_blocked", reason=f"{KEY} does not work")
        if phase in release and remotes.asked.count((name, phase)) == 1:
            release[phase].wait(150)
        return None

    remotes.before_reply = hold_the_first_try
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert fleet.run(*run, "--max-cost", "100", "--detach")[0] == 0
    killed, _ = start_worker("killed")
    wait_until(lambda: ("one", 2) in remotes.asked)
    assert wait_until(lambda: fleet.status()["spent"] == 2) and fleet.status()["running"]
    killed.kill()
    frozen, _ = start_worker("frozen")
    wait_until(lambda: ("one", 3) in remotes.asked)
    frozen.send_signal(signal.SIGSTOP)
    last, last_home = start_worker("last")
    code, output = fleet.run(*run)

    assert code == 3 and "running already" in output, output
    assert remotes.commits(one) == ["Part 1", "Part 2", "Part 3"]
    assert [row["status"] for row in fleet.rows().values()] == ["accepted", "attention"]
    assert remotes.asked.count(("one", 1)) == 2
    assert fleet.rows()["one"]["cost"] == 6  # the first two workers' answered requests too
    runs = history(server)
    assert len(runs) > 1 and b"does not work" in runs[0] and KEY.encode() not in b"".join(runs)
    assert not list(last_home.glob(".local/share/luxe/*/**/.git"))

    # The frozen worker wakes, with a run that still believes phase 3 to be its own.
    refs = remotes.git(one, "for-each-ref")
    release[3].set()
    frozen.send_signal(signal.SIGCONT)
    frozen.terminate()
    assert (frozen.wait(), remotes.git(one, "for-each-ref")) == (130, refs)

    # The budget stops what is left, and so does ctrl+c.
    remotes.before_reply = lambda name, phase: call("bash", command=f"echo {len(remotes.asked)}")
    assert (fleet.run(*run, "--max-cost", "2")[0], fleet.status()["spent"]) == (3, 2)
    remotes.asked.clear()
    remotes.before_reply = lambda name, phase: release[2].wait(150) and None
    coordinator = luxe.start("fleet", "run", "PLAN.md", "--repos", "repos.txt", *run)
    wait_until(lambda: remotes.asked)
    coordinator.send_signal(signal.SIGINT)
    assert coordinator.wait() == 130
    wait_until(lambda: not fleet.status()["running"])
    assert (fleet.rows()["two"]["status"], last.poll()) == ("stopped", None)
    release[2].set()
