import pytest

from luxe_core import Decision
from luxe_testkit import ScriptedUser, call


@pytest.fixture
def agent(workspace):
    def write(fields, name="helper", folder=".claude/agents"):
        workspace.write(
            f"{folder}/{name}.md", f"---\nname: {name}\ndescription: Helps: always\n{fields}\n---\nBe terse."
        )

    return write


def test_an_agent_has_its_own_instructions_model_and_skills_and_only_reads(workspace, model, run_turn, agent):
    agent("model: scripted/cheap\nskills:\n  - style")
    agent("model: nowhere/x", "other", "../home/.claude/agents")
    workspace.write(".claude/skills/style/SKILL.md", "---\ndescription: Style\n---\nUse tabs.")
    workspace.write("AGENTS.md", "rule-top")
    model.script(
        call("subagent", task="Look", agent="helper"), "Found.", call("subagent", task="?", agent="x"), "Done."
    )
    done = run_turn()
    parent, child, *_ = model.requests
    assert "- other (only reads): Helps: always" in parent.system
    assert (child.model, sorted(child.tool_names)) == ("cheap", ["git", "glob", "grep", "read"])
    assert ("Be terse." in child.system, "Use tabs." in child.system, "rule-top" in child.text) == (True,) * 3
    assert "The agents are: helper, other" in done.results[1].text
    assert [warning.partition(" is unknown")[0] for warning in done.warnings] == [
        '~/.claude/agents/other.md: the model "nowhere/x"'
    ]


def test_it_changes_what_its_file_names_and_its_parent_may_and_undo_takes_that_back(workspace, model, run_turn, agent):
    agent("tools: Read, Write, Bash(touch b:*)\nmodel: sonnet")
    steps = [call("write", path="a", content="a"), call("bash", command="touch b"), call("bash", command="touch c")]

    def made(*prompts, **options):
        model.script(call("subagent", task="Do it", agent="helper"), *steps, "Did it.", "Done.")
        run_turn("Go.", *prompts, **options)
        return [name for name in "abc" if (workspace.path / name).exists()]

    assert made(mode="plan") == []
    assert made(mode="approve", user=(user := ScriptedUser(*[Decision(allowed=False)] * 2))) == []
    assert len(user.approvals) == 2
    assert made("/undo", user=ScriptedUser("Go ahead")) == []
    assert made() == ["a", "b"]


@pytest.mark.parametrize(
    ("fields", "tools"),
    [
        ("allowed-tools: Read, Write\ndisallowed_tools: Read", ["write"]),
        ("tools: Read, write, test\npermission-mode: Plan", ["read"]),
        ("tools: Read, Bash(run_in_background:false)", ["read"]),
    ],
)
def test_a_limit_holds_however_it_is_spelled(model, run_turn, agent, fields, tools):
    agent(fields)
    model.script(call("subagent", task="Do it", agent="helper"), "No.", "Done.")
    run_turn()
    assert model.requests[1].tool_names == tools


def test_an_agents_own_hook_guards_only_it(workspace, model, run_turn, agent):
    hook = "hooks:\n  PreToolUse:\n    - matcher: Write\n      hooks:\n        - command: 'echo Mine >&2; exit 2'"
    agent(f'tools: ["Write", "Bash"]\ndisallowedTools: Bash\n{hook}')
    write = call("write", path="a", content="")
    model.script(call("subagent", task="Do it", agent="helper"), write, "No.", write, "Done.")
    assert not run_turn(flags={"trust_project": True}).results[1].is_error
    assert (model.requests[1].tool_names, "Mine" in model.requests[2].last) == (["write"], True)
