import json
import shutil
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from luxe_testkit import Failure, call, wait_until
from luxe_testkit.terminal import Terminal

RUN = ("fleet", "run", "PLAN.md", "--repos", "repos.txt")


def refuse(remote, pattern):
    hook = remote / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\n! grep -q '{pattern}' || {{ echo 'not on a Friday'; exit 1; }}\n")
    hook.chmod(0o755)
    return hook


def test_nothing_is_pushed_unasked_and_each_run_takes_up_only_what_is_left(workspace, remotes, fleet):
    one, two = remotes.add("one", where="red/api.git"), remotes.add("two", where="blue/api.git")
    listed = f"\ufeff# ours\r\n{one}\r\n\r\n  ../remotes/blue/api.git  # theirs\r\nfile://{one}/\r\n"
    workspace.write("repos.txt", listed)
    remotes.plan(1)
    told = workspace.home / "told"
    workspace.config(loop={"notify": [["sh", "-c", f"cat >> {told}"]]})

    code, output = fleet.run()
    assert code == 0, output
    rows = fleet.rows()
    assert list(rows) == ["red/api", "blue/api"]
    assert [remotes.commits(row["clone"]) for row in rows.values()] == [["Part 1"]] * 2
    assert [remotes.git(remote, "for-each-ref", "--format=%(refname)") for remote in (one, two)] == [
        "refs/heads/main"
    ] * 2
    assert [json.loads(line)["event"] for line in told.read_text().splitlines()] == ["finished"]
    assert (fleet.run()[0], len(remotes.asked)) == (0, 4)

    # What an agent could write in its clone's configuration does not steer the push.
    remotes.git(rows["red/api"]["clone"], "config", f"url.{two}.insteadOf", str(one))
    remotes.list(one)
    assert (fleet.run("--push")[0], len(remotes.asked), remotes.commits(one)) == (0, 4, ["Part 1"])
    assert fleet.rows()["api"]["clone"] is None
    assert len(list(workspace.home.glob(".local/share/luxe/fleet/*/*"))) == 1  # the other's, which is not pushed
    assert len(list(workspace.home.glob(".local/state/luxe/workspaces/api-*"))) == 1  # the other's

    # A person adds to the branch, and the plan grows. The clone is gone, so the progress comes from the remote.
    theirs = remotes.git(one, "commit-tree", "luxe/move-on^{tree}", "-p", "luxe/move-on", "-m", "By hand")
    remotes.git(one, "update-ref", "refs/heads/luxe/move-on", theirs)
    remotes.plan(2)
    assert fleet.run("--push")[0] == 0
    assert (remotes.commits(one), remotes.asked[4:]) == (["Part 1", "By hand", "Part 2"], [("one", 2)] * 2)
    assert (fleet.status()["cost"], fleet.status()["spent"]) == (4, 2)
    assert "| api | accepted, unverified | 2/2 | luxe/move-on at " in fleet("report")[1]

    # The branch is merged and left there, and the plan grows again.
    remotes.git(one, "update-ref", "refs/heads/main", "luxe/move-on")
    remotes.plan(3)
    assert (fleet.run("--push")[0], remotes.commits(one)) == (0, ["Part 3"])


def test_each_kind_of_trouble_is_reported_and_the_others_go_on(workspace, remotes, fleet):
    workspace.config(gate={"commands": []})
    ran = workspace.home / "ran"
    gate = {
        ".luxe/config.json": json.dumps(
            {"gate": {"commands": [["test", "-f", "lib/AGENTS.md", "-a", "-f", "part1.txt"]]}}
        )
    }
    bare, taken = remotes.add("bare"), remotes.add("taken")
    large_files = {".gitattributes": "part*.txt filter=lfs -text\n"}
    gated = remotes.add("gated", gate | large_files, submodules={"lib": "../bare.git", "far": "ssh://127.0.0.1:1/far"})
    if has_lfs := shutil.which("git-lfs"):
        workspace.git("lfs", "install", "--skip-repo")
    remotes.git(taken, "branch", "luxe/move-on", "main")
    remotes.list(f"--upload-pack=touch {ran}", bare, gated, taken)
    remotes.plan(1)

    assert fleet.run("--push")[0] == 3
    said = [(row["status"], row["attention"][0]) for row in fleet.rows().values()]
    assert [status for status, _ in said] == ["failed", "attention", "attention", "attention"]
    causes = ["cannot be cloned", "has no gate", 'settings are: gate.commands = [["test"', "of other work"]
    assert all(cause in text for cause, (_, text) in zip(causes, said, strict=True)), said
    assert not remotes.asked and not ran.exists()
    assert "- **bare:** It has no gate" in fleet("report")[1]
    assert "far was not fetched: it is on another host" in fleet.rows()["gated"]["notes"][0]

    remotes.list(gated)
    hook = refuse(gated, "refs/")
    assert fleet.run("--push", "--trust-project")[0] == 1
    row = fleet.rows()["gated"]
    assert "not on a Friday" in row["attention"][0]
    assert (remotes.commits(gated), remotes.commits(row["clone"])) == (None, ["Part 1"])

    refuse(gated, "refs/luxe/")  # a remote that takes only branches
    assert fleet.run("--push", "--trust-project")[0] == 0
    assert (remotes.commits(gated), len(remotes.asked), hook.exists()) == (["Part 1"], 2, True)
    assert fleet.rows()["gated"]["verified"]  # its gate needs the submodule, and fails without the work
    if has_lfs:
        assert [path.read_text() for path in gated.glob("lfs/objects/*/*/*")] == ["1\n"]

    clone = row["clone"]
    theirs = remotes.git(clone, "commit-tree", "luxe/move-on^{tree}", "-p", "luxe/move-on", "-m", "Unchecked")
    remotes.git(clone, "update-ref", "refs/heads/luxe/move-on", theirs)
    workspace.write("PLAN.md", workspace.read("PLAN.md") + "\n")
    assert (fleet.run("--trust-project")[0], fleet.rows()["gated"]["status"]) == (0, "accepted")


def test_one_key_and_one_budget_hold_for_all_and_the_agent_cannot_push(model, remotes, fleet, monkeypatch):
    remotes.list(*(remotes.add(name) for name in ("three", "one", "two")))
    remotes.plan(1)
    model.script(Failure(401, "Incorrect API key"))
    code, output = fleet.run("--jobs", "1")
    assert (code, len(model.requests)) == (1, 1) and "its model cannot be used" in output

    for name, value in {"COUNT": "1", "KEY_0": "http.extraHeader", "VALUE_0": "X-Pass: sesame"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    remotes.before_reply = lambda name, phase: call(
        "bash", command=f"git config http.extraHeader; git push origin HEAD:refs/heads/x{len(remotes.asked)}"
    )
    code, output = fleet.run("--jobs", "2", "--max-cost", "5")
    assert code == 3 and "budget is spent" in output
    assert 5 <= fleet.status()["spent"] <= len(remotes.asked) <= 6
    assert [row["status"] for row in fleet.rows().values()] == ["waiting", "stopped", "stopped"]
    result = next(request.results[0] for request in model.requests if request.results)
    assert "only-the-fleet-may-push" in result and "X-Pass" not in result

    remotes.list(remotes.folder / "one.git")
    remotes.before_reply = lambda name, phase: call("phase_blocked", reason="<b>@all</b> which \x1b[2Jbucket?")
    assert fleet.run()[0] == 3
    assert r"It is parked: the agent is blocked: \<b\>`@all`\</b\> which bucket?" in fleet("report")[1]


def test_ctrl_c_a_kill_and_a_takeover_leave_work_that_is_committed_once(workspace, remotes, fleet, luxe):
    remotes.list(remote := remotes.add("one"))
    remotes.plan(3)
    held, release = [2], threading.Event()
    elsewhere = shutil.copytree(workspace.home, workspace.home.with_name("elsewhere"))
    remotes.before_reply = lambda name, phase: phase in held and release.wait(100) and None
    process = luxe.start(*RUN, "--push")
    wait_until(lambda: ("one", 2) in remotes.asked)
    assert fleet.run()[1] == "luxe: This fleet is already running. See `luxe fleet status`.\n"
    with Terminal(luxe, "fleet", "status") as terminal:
        terminal.wait("phase 2: Part 2")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        terminal.wait("not running")
    assert (remotes.commits(remote), fleet.rows()["one"]["status"]) == (["Part 1"], "stopped")

    held[0] = 3
    process = luxe.start(*RUN, "--push")
    wait_until(lambda: ("one", 3) in remotes.asked)
    process.kill()
    process.wait()
    assert fleet.rows()["one"]["attention"] == ["It was cut off by a crash or a kill."]

    # Another machine takes it up, and is so slow that this one takes it back.
    slow = luxe.start(*RUN, "--push", env={"HOME": str(elsewhere)})
    wait_until(lambda: remotes.asked.count(("one", 3)) == 2)
    held.clear()
    assert fleet.run("--push")[0] == 0
    refs = remotes.git(remote, "for-each-ref")
    release.set()
    assert "Another run of this fleet has taken it over" in slow.communicate()[0]
    assert remotes.asked.count(("one", 3)) == 5  # both have built it
    assert (remotes.commits(remote), remotes.git(remote, "for-each-ref")) == (["Part 1", "Part 2", "Part 3"], refs)


def test_credentials_reach_the_remote_and_nothing_else(workspace, remotes, fleet):
    heard = []

    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers["Authorization"])
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        host = f"127.0.0.1:{server.server_port}"
        signed = [f"http://me:s3cr3t@{host}/a.git", f"http://t0k3n@{host}/c.git", f"http://megacorp@{host}/d.git"]
        remotes.list(*signed, f"http://{host}/@team/b.git")
        workspace.write("PLAN.md", "# For megacorp\n\n## Phase 1: Part 1\nBuild part 1.\n")
        code, output = fleet.run()
        server.shutdown()
    assert code == 1 and "Basic bWU6czNjcjN0" in heard
    assert "Nobody is there to type a password" in fleet.rows()["b"]["attention"][0]
    assert fleet.rows()["b"]["repository"] == f"http://{host}/@team/b.git"
    assert fleet.status()["title"] == "For megacorp"  # a user's name is no secret
    stored = "".join(path.read_text() for path in (workspace.home / ".local").rglob("*") if path.is_file())
    assert not [secret for secret in ("s3cr3t", "t0k3n") if secret in output + stored + fleet("report")[1]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--temporal", "127.0.0.1:1"), "--temporal needs --push"),
        (("--branch", "a..b"), "cannot be a fleet's branch"),
        (("--repos", "empty.txt"), "names no repository"),
        (("--model", "scripted/free", "--max-cost", "1"), "needs a price"),
    ],
)
def test_what_cannot_work_is_refused_before_any_clone(workspace, remotes, fleet, flags, message):
    remotes.list("somewhere")
    remotes.plan(1)
    workspace.write("empty.txt", "# none yet\n")
    code, output = fleet.run(*flags)
    assert code == 2 and message in output


def test_without_the_sdk_one_line_says_how_to_get_it(remotes, fleet, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    for code, output in (fleet.run("--temporal", "127.0.0.1:1"), fleet("worker", "--temporal", "127.0.0.1:1")):
        assert code == 2 and output.count("\n") == 1 and "[temporal]" in output


def test_a_run_that_dies_is_named_by_its_last_words_and_status_redraws_only_its_own_lines(
    workspace, remotes, fleet, monkeypatch
):
    remotes.list(remotes.add("api"))
    remotes.plan(1)
    python = workspace.write("python", "#!/bin/sh\nprintf 'caf\\351\\nluxe: Out of memory.\\n'\n")
    python.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(python))
    assert fleet.run()[0] == 1
    assert "ended abruptly. Out of memory." in fleet.rows()["api"]["attention"][0]

    *_, totals = lines = fleet("status")[1].splitlines()
    monkeypatch.setenv("COLUMNS", str(len(totals)))  # a line that just fits takes one row
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setattr("luxe_fleet.status._REDRAW_SECS", 0)
    running = iter([True, False])
    monkeypatch.setattr("luxe_fleet.records.Fleet.is_locked", lambda fleet: next(running))
    assert f"\x1b[{len(lines)}F" in fleet("status")[1]
