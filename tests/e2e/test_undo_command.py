import time

from luxe_testkit import Raw, call, wait_until


def test_previews_and_changes_nothing_without_a_yes(workspace, model, luxe):
    workspace.commit({"a.txt": "old", "gone.txt": "old"})
    model.script(call("bash", command="echo new | tee a.txt b.txt; rm gone.txt"), "Done.")
    luxe("--headless", "-p", "Rework it.")
    asked = luxe("undo")
    assert asked.stdout.startswith("Undo:\n  Rework it.\nFiles that changed during a command")
    assert asked.stdout.endswith(":\n  revert  a.txt\n  delete  b.txt\n  restore gone.txt\n")
    assert (asked.returncode, workspace.read("a.txt")) == (1, "new\n")
    assert luxe("undo", "--yes", env={"LUXE_COMMAND": "1"}).returncode == 2

    workspace.write("a.txt", "the user's")
    stopped = luxe("undo", "--yes")
    assert (stopped.returncode, workspace.read("b.txt")) == (1, "new\n")
    assert "conflict" in stopped.stderr
    workspace.write("b.txt", "the user's too")
    forced = luxe("undo", "--yes", "--force")
    assert forced.returncode == 0
    assert "Conflicts, whose later changes go too:\n  revert  a.txt\n  delete  b.txt\n" in forced.stdout
    assert workspace.git("status", "--short") == ""
    assert luxe("undo", "--redo", "--yes").returncode == 0
    assert workspace.read("a.txt") == "the user's"


def test_a_killed_turn_is_undone_without_the_users_later_work(workspace, model, luxe):
    workspace.commit({"a.txt": "old", "b.txt": "old", "mine.txt": "old"})
    model.script(call("write", path="a.txt", content="new"), call("bash", command="rm b.txt"), Raw("", stall=True))
    process = luxe.start("--headless", "-p", "Work.")
    wait_until(lambda: len(model.requests) == 3)
    assert "Another Luxe" in luxe("undo", "--yes").stderr
    process.kill()
    process.wait()
    killed = time.time()
    wait_until(lambda: workspace.write("mine.txt", "later").stat().st_ctime > killed)

    done = luxe("undo", "--yes")
    assert "Work. (interrupted)" in done.stdout
    assert "mine.txt: changed after Luxe was killed" in done.stdout
    assert [workspace.read(name) for name in ("a.txt", "b.txt", "mine.txt")] == ["old", "old", "later"]


def test_a_turn_killed_in_the_middle_of_a_command_is_undone(workspace, model, luxe):
    model.script(call("bash", command="echo new > made.txt; sleep 600"))
    process = luxe.start("--headless", "-p", "Work.")
    wait_until((workspace.path / "made.txt").exists)
    process.kill()
    process.wait()
    assert luxe("undo", "--yes").returncode == 0
    assert not (workspace.path / "made.txt").exists()
