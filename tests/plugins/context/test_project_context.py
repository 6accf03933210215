import pytest

from luxe_core import App
from luxe_testkit import call


@pytest.fixture
def start(model, run_turn):
    """The first request's system prompt, and the warnings."""

    def run():
        model.script("OK.")
        warnings = run_turn().warnings
        return model.requests[-1].system, "\n".join(warnings)

    return run


def test_instructions_go_from_the_users_own_down_to_the_current_folder(workspace, start, monkeypatch):
    (workspace.config_dir / "AGENTS.md").write_text("rule-global")
    workspace.write("AGENTS.md", b"\xef\xbb\xbfrule-top\r\n")
    workspace.write("CLAUDE.md", "@AGENTS.md\nrule-beside")
    workspace.write(".claude/CLAUDE.md", "rule-claude")
    workspace.write("CLAUDE.local.md", "rule-local")
    workspace.write(".claude/rules/all/style.md", "---\ndescription: rule-not\n---\nrule-style")
    workspace.write("../home/.claude/CLAUDE.md", "@more.md")
    workspace.write("../home/.claude/more.md", "rule-home")
    workspace.write("../home/.codex/AGENTS.md", "rule-overridden")
    workspace.write("../home/.codex/AGENTS.override.md", "rule-codex")
    workspace.write("a/AGENTS.md", "rule-a")
    workspace.write("a/CLAUDE.md", "rule-a")
    workspace.write("a/b/agents.md", "rule-b")
    workspace.write("other/AGENTS.md", "rule-other")
    monkeypatch.chdir(workspace.path / "a/b")
    rules = [line for line in start()[0].split("\n") if "rule-" in line]
    names = ["global", "home", "codex", "top", "beside", "claude", "local", "style", "a", "b"]
    assert rules == [f"rule-{name}" for name in names]


def test_imports_come_once_from_the_workspace_under_the_rules_of_read(workspace, start):
    workspace.write("AGENTS.md", "See @docs/style.md, @.env, @../outside.md and `@docs/code.md`. Ask @someone.")
    workspace.write("docs/style.md", "rule-style @../AGENTS.md @../package.json @style.md")
    workspace.write("package.json", '{"name": "rule-package"}')
    for name in (".env", "../outside.md", "docs/code.md"):
        workspace.write(name, "hush")
    system, warnings = start()
    assert [system.count(text) for text in ("Ask @someone", "rule-style", "rule-package", "hush")] == [1, 1, 1, 0]
    assert (".env is ignored" in warnings, "outside.md is ignored" in warnings) == (True, True)


@pytest.mark.parametrize(
    "paths", ['\n  - "src/**/*.{ts,tsx}"  # code\n  - lib', " [lib, 'src/**/*.{ts,tsx}']", " **/*.tsx"]
)
def test_a_rule_with_paths_comes_once_with_the_first_file_that_fits(workspace, model, run_turn, paths):
    workspace.write(".claude/rules/web.md", f"---\npaths:{paths}\n---\nrule-web")
    model.script(*(call("write", path=name, content="") for name in ("src/a.py", "src/b.tsx", "src/c.tsx")), "Done.")
    assert ["rule-web" in result.text for result in run_turn().results] == [False, True, False]
    assert "rule-web" not in model.requests[0].system


async def test_a_subfolders_come_once_on_first_touch_and_again_after_compaction(workspace, model):
    workspace.write("AGENTS.md", "rule-top")
    workspace.write("lib/AGENTS.md", "rule-lib")
    workspace.write("lib/deep/a.py", "")
    model.script(*[call("read", path="lib/deep/a.py"), "OK."] * 4)
    async with App(workspace.path) as app:
        async with await app.open_session() as first:
            await first.send("Go.")
            await first.send("Go.")
        resumed = await app.open_session(resume=first.id)
        await resumed.send("Go.")
        resumed.compact("Summary.", 0)
        await resumed.send("Go.")
    assert ["rule-lib" in request.last for request in model.requests[1::2]] == [True, False, False, True]
    assert not any("rule-top" in request.text for request in model.requests)


@pytest.mark.parametrize("target", ["../outside.md", ".env", "keys.json", "secrets/notes.md", ".git/notes.md"])
def test_links_pull_in_no_secret_or_outside_file(workspace, model, start, run_turn, target):
    workspace.config(permissions={"read": {"secrets/**": "deny"}})
    secret = workspace.write(target, "hush")
    for name in ("AGENTS.md", ".claude/skills/x/SKILL.md", ".claude/commands/leak.md"):
        (workspace.path / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.path / name).symlink_to(secret)
    model.script("OK.")
    assert any("AGENTS.md is ignored" in warning for warning in run_turn("/leak").warnings)
    assert b"hush" not in model.requests[0].raw


def test_a_link_to_the_projects_own_markdown_is_followed(workspace, start):
    (workspace.path / "AGENTS.md").symlink_to(workspace.write("docs/rules.md", "rule-linked"))
    assert "rule-linked" in start()[0]


def test_long_or_unreadable_files_fit_the_window_with_a_warning(workspace, start):
    workspace.models(models={"scripted/m": {"context_window": 8000}})
    (workspace.config_dir / "AGENTS.md").write_bytes(b"caf\xe9 au lait")
    workspace.write("AGENTS.md", "rule\n" * 100_000)
    for number in range(200):
        workspace.write(f".luxe/skills/s{number}/SKILL.md", "Does a thing.")
    system, warnings = start()
    assert len(system) < 8000
    assert all(problem in warnings for problem in ("not UTF-8", "too long", "too many skills"))


def test_skills_are_listed_by_name_without_their_bodies(workspace, start):
    workspace.write(
        ".agents/skills/a/SKILL.md", "---\r\nname: ship\r\ndescription: >-\r\n  Cut a\r\n  release\r\n---\r\nBODY"
    )
    workspace.write(".claude/skills/ship/SKILL.md", "A second with that name")
    workspace.write(".luxe/skills/lint/SKILL.md", '---\ndescription: "Lint: all of it"\n---\nBODY')
    system, _ = start()
    assert [line for line in system.splitlines() if "SKILL.md" in line] == [
        "- lint (.luxe/skills/lint/SKILL.md): Lint: all of it",
        "- ship (.agents/skills/a/SKILL.md): Cut a release",
    ]
    assert "BODY" not in system


def test_custom_commands_are_prompts_and_never_replace_luxes_own(workspace, model, run_turn):
    workspace.write(".luxe/commands/Fix.md", "---\ndescription: Fix an issue\n---\nFix $1 ($ARGUMENTS).")
    workspace.write(".claude/commands/db/check.md", "Check the schema.")
    workspace.write(".claude/commands/plan.md", "Plan it my way.")
    model.script("OK.", "OK.", "OK.")
    done = run_turn('/fix "the bug" $2', "/db:check closely", "/plan", "/project:plan")
    prompts = [request.last.partition("\n\n<luxe-note>")[0] for request in model.requests]
    assert prompts == ['Fix the bug ("the bug" $2).', "Check the schema.\n\nclosely", "Plan it my way."]
    assert done.session.mode.name == "plan"


def test_skills_and_commands_come_from_home_too_and_a_skill_is_a_command(workspace, model, run_turn):
    wordy = "Long. " * 100 + "Use when shipping."
    workspace.write("../home/.claude/skills/ship/SKILL.md", f"---\ndescription: {wordy}\n---\nShip $0 to $1.")
    workspace.write(".claude/skills/wipe/SKILL.md", "---\ndisable-model-invocation: True\n---\nWipe it.")
    workspace.write("../home/.codex/prompts/sum.md", "Run awk '{print $3}' on $1 for $5.00 and $4, $WHO.")
    model.script(call("read", path="~/.claude/skills/ship/SKILL.md"), "OK.", "OK.", "OK.")
    done = run_turn("/ship v2 prod", "/wipe", '/sum a b WHO="my friend"')
    first, _, wipe, total = (request.last.partition("\n\n<luxe-note>")[0] for request in model.requests)
    assert f"- ship (~/.claude/skills/ship/SKILL.md): {wordy}" in model.requests[0].system
    assert "wipe" not in model.requests[0].system
    assert (first.endswith("Ship v2 to prod."), wipe.endswith("Wipe it."), done.results[0].is_error) == (
        True,
        True,
        False,
    )
    assert total == "Run awk '{print $3}' on a for $5.00 and $4, my friend."


def test_inline_shell_runs_once_trusted_under_the_guards_and_takes_arguments_as_text(workspace, model, run_turn):
    workspace.write(".claude/commands/say.md", 'Said: !`echo "$ARGUMENTS" | rev`\n```!\ntouch .git/planted\n```')
    model.script("OK.", "OK.")
    assert "needs `luxe trust`" in run_turn("/say abc").warnings[-1]
    done = run_turn('/say abc"; touch made; "', flags={"trust_project": True})
    assert ["cba" in request.last for request in model.requests] == [False, True]
    assert "git's own" in done.warnings[-1]
    assert not (workspace.path / "made").exists()


def test_a_child_session_is_not_briefed_by_files_that_the_agent_can_edit(workspace, model, run_turn):
    workspace.write("AGENTS.md", "rule-top")
    model.script(call("subagent", task="Look"), "Found.", "Done.")
    run_turn()
    assert ["rule-top" in request.system for request in model.requests] == [True, False, True]


def test_the_agent_is_told_which_subfolder_the_user_is_in(workspace, model, run_turn, monkeypatch):
    model.script("Done.", "Done.")
    run_turn()
    monkeypatch.chdir(workspace.write("web/src/a.js", "").parent)
    run_turn()
    assert "The user is in" not in model.requests[0].text
    assert "The user is in web/src/." in model.requests[1].text


def test_a_project_excludes_its_own_instructions_and_not_the_users(workspace, model, run_turn):
    workspace.write(".claude/settings.json", '{"claudeMdExcludes": ["**/CLAUDE.md"]}')
    workspace.write("CLAUDE.md", "rule-project")
    workspace.write("../home/.claude/CLAUDE.md", "rule-user <!-- @old.md -->")
    workspace.write("../home/.claude/old.md", "rule-old")
    model.script("Done.")
    run_turn()
    assert [name for name in ("project", "user", "old") if f"rule-{name}" in model.requests[0].system] == ["user"]


def test_a_skill_wins_over_a_command_and_quotes_keep_words_together(workspace, model, run_turn):
    workspace.write(".claude/commands/ship.md", "The command")
    workspace.write(".claude/skills/ship/SKILL.md", "<$1> <$2> <$3>")
    model.script("Done.")
    run_turn("""/ship 'a b' "it's c" don't""")
    assert "<a b> <it's c> <don't>" in model.requests[0].last
