"""What goes on around the conversation: background commands, the branch, the title, and the last words."""

from luxe_testkit import call
from luxe_tui.farewell import farewell


async def test_slow_commands_go_to_the_background_and_are_found_in_jobs(app, model, workspace):
    waits = "echo up-$((1+1)); until [ -e go ]; do sleep 0.05; done; exit 3"
    model.script(call("bash", command=waits), "Moving on.", "Heard.")
    async with app("Go") as seat:
        await seat.until("up-2")
        seat.press("ctrl+b")
        await seat.idle("Moving on.")
        seat.send("!echo own-$((1+2)); sleep 600")
        await seat.until("own-3")
        seat.press("ctrl+b")
        await seat.idle("2 jobs")
        (workspace.path / "go").touch()
        await seat.until("Job 1 has ended with exit code 3")
        seat.press("ctrl+d")
        await seat.until("A background job is running")
        for action, shown in (("show", "│ own-3"), ("stop", "Stopped job 2")):
            seat.send("/jobs")
            await seat.asked("❯ 2. echo own")
            seat.press("enter")
            await seat.asked("Stop it")
            seat.send(action)
            await seat.idle(shown)
        seat.send("And?")
        await seat.idle("Heard.")
    assert b"Job 1 has ended with exit code 3" in model.requests[-1].raw


async def test_the_branch_follows_a_switch_made_elsewhere(app, workspace):
    workspace.commit({"a.txt": "a"})
    workspace.git("switch", "--quiet", "-c", "first")
    async with app() as seat:
        await seat.until("git: first")
        for arguments, shown in ((("-c", "fix/second"), "git: fix/second"), (("--detach",), "git: detached at ")):
            workspace.git("switch", "--quiet", *arguments)
            await seat.until(shown)


async def test_outside_text_stays_text_in_the_title_and_the_scrollback_and_clear_starts_again(app, model):
    model.script(call("write", path="a\x1b]2;b\a.txt", content="x\n"), "Done \x1b]52;c;AAAA\a here.")
    async with app() as seat:
        seat.ui.submit("Hi \x07\x1b]2;there")
        await seat.idle("here.")
        titles = [sequence[4:-1] for sequence in seat.titles]
        assert titles[0].startswith("● Luxe") and titles[-1].startswith("Luxe · project · Hi ")
        words = farewell(seat.session, seat.ui.conversation.feed.files, 0)
        assert words.startswith("Done ") and "1 file changed" in words
        assert "".join([*titles, *words.split("\n")]).isprintable()
        seat.send("/clear")
        await seat.until(lambda: seat.titles[-1] == "\x1b]2;Luxe · project\a")
        assert not seat.session.history.messages


async def test_a_slow_run_of_the_test_tool_goes_to_the_background(app, model, workspace):
    waits = "import os, time, unittest\n\nclass T(unittest.TestCase):\n    def test_waits(self):\n"
    workspace.write("test_slow.py", waits + "        while not os.path.exists('go'): time.sleep(0.05)\n")
    model.script(call("test"), "Moving on.")
    async with app("Go") as seat:
        await seat.until(lambda: seat.ui.conversation.awaits_command)
        seat.press("ctrl+b")
        await seat.idle("Moving on.")
        assert "to the background, as job 1" in model.requests[-1].text
        workspace.write("go", "")
        await seat.until("Job 1 has ended with exit code 0")
