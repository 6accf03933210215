"""The service that tells the loop whose change a file holds."""

import time

from luxe_core import App, SessionChanges
from luxe_core.checks import Authorship, Snapshots
from luxe_testkit import call


async def test_tells_the_agents_changes_from_a_persons_and_names_ignored_ones(workspace, model):
    names = ("tool", "command", "person", "first-person", "first-agent", "gate", "gone")
    workspace.commit({".gitignore": "*.db\nlib/\nnode_modules/\n", **dict.fromkeys(names, "old\n")})
    workspace.write("dev.db", "rows")
    script = "echo new | tee command first-person first-agent; rm gone dev.db; mkdir lib node_modules; "
    replies = [
        call("bash", command="sleep 60", background=True),
        call("write", path="tool", content="new"),
        call("bash", command=script + "touch lib/util.py node_modules/a.js"),
        "Done.",
    ]

    def reply(request):
        if not replies[1:]:
            workspace.write("person", "theirs")
            workspace.write("first-agent", "theirs")
        return replies.pop(0)

    model.reply = reply
    async with App() as app:
        snapshots, authorship = app.service(Snapshots), app.service(Authorship)
        since, before = time.time(), await snapshots.take()
        workspace.write("first-person", "theirs")
        session = await app.open_session()
        await session.send("Go.")
        diff = await app.service(SessionChanges).diff(session)
        async with authorship.recording("Gates"):
            await app.runner.run(["sh", "-c", "echo new > gate"], timeout=60)
        changes = await authorship.changes(before, await snapshots.take(), since)
        assert not any("db" in name or "lib" in name for name in await snapshots.files(await snapshots.take()))

    found = {one.path: (one.status, one.author, one.ignored) for one in changes}
    assert found.pop("first-agent")[1] in ("both", "other")  # "other" if there was no time to look in between
    assert found == {
        **dict.fromkeys(("tool", "command", "gate"), ("changed", "agent", False)),
        "person": ("changed", "other", False),
        "first-person": ("changed", "both", False),
        "gone": ("deleted", "agent", False),
        "dev.db": ("deleted", "agent", True),
        "lib/util.py": ("added", "agent", True),
    }
    assert all(one.restorable for one in changes)
    assert "b/command" in diff
    assert "dev.db" not in diff
    assert "b/person" not in diff
