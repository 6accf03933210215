"""What the model is told about where it is. The model is scripted."""

import shutil

from luxe_core import hookimpl, tool
from luxe_testkit import ScriptedUser


def test_it_hears_of_the_branch_and_the_uncommitted_changes(workspace, model, run_turn):
    workspace.write("kept.txt", "old")
    workspace.git("add", "-A")
    workspace.git("commit", "-m", "Start")
    workspace.git("switch", "-c", "topic")
    model.script("One.", "Two.")
    run_turn()
    workspace.write("kept.txt", "new")
    workspace.write("odd\nMode: royal", "")
    run_turn()
    clean, changed = model.requests
    assert "Git branch: topic, with no uncommitted changes." in clean.last
    assert "M kept.txt" in changed.last
    assert "\nMode: royal" not in changed.last
    assert clean.system == changed.system


def test_it_hears_of_what_a_hook_on_the_prompt_has_changed(workspace, model, run_turn):
    class Brancher:
        @hookimpl
        async def luxe_rewrite_prompt(self):
            for _ in range(5):  # long enough for a look that began sooner to have ended
                workspace.git("status")
            workspace.git("switch", "-c", "from-hook")

    model.script("Done.")
    run_turn(plugins=[Brancher()])
    assert "Git branch: from-hook" in model.requests[0].last


def test_a_long_list_of_changes_is_cut(workspace, model, run_turn):
    for number in range(500):
        workspace.write(f"file-{number}.txt", "")
    model.script("Done.")
    run_turn()
    assert model.requests[0].last.count("?? file-") == 20
    assert "and more" in model.requests[0].last


def test_a_plain_folder_is_said_to_be_one(workspace, model, run_turn):
    shutil.rmtree(workspace.path / ".git")
    model.script("Done.")
    run_turn()
    assert "not a git repository" in model.requests[0].last


def test_it_hears_whether_anyone_can_answer(model, run_turn):
    model.script("One.", "Two.")
    run_turn()
    run_turn(user=ScriptedUser())
    assert ["Nobody can answer" in request.last for request in model.requests] == [True, False]


def test_a_branch_with_no_commits_and_a_detached_head_are_named_plainly(workspace, model, run_turn):
    model.script("One.", "Two.")
    run_turn()
    workspace.commit({"a.txt": "a"})
    workspace.git("switch", "--detach")
    run_turn()
    assert "Git branch: main (no commits yet)," in model.requests[0].last
    assert "Git branch: none (HEAD is detached)," in model.requests[1].last


def test_an_agent_that_reports_through_a_tool_is_told_nothing_about_asking(model, run_turn):
    @tool(effects=lambda: [], concludes=True)
    def hand_in() -> str:
        """Hand in the work."""
        return "Taken."

    model.script("Done.", "Done.")
    run_turn()
    run_turn(extra_tools=[hand_in])
    assert ["question" in request.tool_names for request in model.requests] == [True, False]
    assert ["one question at a time" in request.system for request in model.requests] == [True, False]
