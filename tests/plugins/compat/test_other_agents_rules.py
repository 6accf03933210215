import json

import pytest

from luxe_core import Action, App, Change, ConfigError, Decision, Fetch, Read, Run, Write
from luxe_testkit import ScriptedUser, call


def settings(folder, name="settings.json", **permissions):
    path = folder / ".claude" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"permissions": permissions}))
    return path


def decide(app, tool, effect, mode=None):
    if isinstance(effect, Read | Write):
        effect = type(effect)(app.resolve(effect.path))
    return app.judge(Action(tool, (effect,), app.mode(mode))).decision


# A rule, a call that it refuses, and one much like it that it lets through.
RULES = [
    ("Bash(touch:*)", ("bash", Run("cd . && env A=1 /usr/bin/touch a")), ("bash", Run("touchy a"))),
    ("Bash(npm run deploy:*)", ("test", Run("npm run deploy:prod")), ("bash", Run("npm run dev"))),
    ("Bash(git * main)", ("bash", Run("git merge main")), ("bash", Run("git merge other"))),
    ("Bash(ls ~)", ("bash", Run("ls $HOME")), ("bash", Run("ls"))),
    ('Bash(psql -c "DROP [x]"*)', ("bash", Run("psql -c 'DROP [x] y'")), ("bash", Run("psql -c 'DROP x'"))),
    ("Bash(wget https://a.test/:*)", ("bash", Run("wget https://a.test/b")), ("bash", Run("wget https://b.test/"))),
    ("Bash(cat * | tee:*)", ("bash", Run("cat a|tee b")), ("bash", Run("cat a | wc"))),
    ("Read(./secrets/**)", ("bash", Run("cat secrets/a")), ("read", Read("lib/secrets/a"))),
    ("Read(private/**)", ("read", Read("lib/private/a")), ("read", Read("privateer"))),
    ("Read(*.sql)", ("write", Write("db/a.sql")), ("write", Write("db/a.py"))),
    ("Read(~/notes/**)", ("read", Read("~/notes/a")), ("read", Read("notes/a"))),
    ("Read(//**/*.p7)", ("read", Read("/opt/x/a.p7")), ("read", Read("/opt/x/a.p8x"))),
    ("Edit(/gen/**/*.ts)", ("apply_patch", Write("gen/a.ts")), ("read", Read("gen/a.ts"))),
    ("Write(lock.json)", ("bash", Run("echo > web/lock.json")), ("bash", Run("cat web/lock.json"))),
    (
        "WebFetch(domain:*.Bad.test)",
        ("web_fetch", Fetch("https://a.bad.test/")),
        ("web_fetch", Fetch("https://b.test/")),
    ),
    ("WebSearch", ("web_search", Fetch("https://b.test/")), ("glob", Read("."))),
    ("mcp__db", ("mcp", Fetch("mcp:db/query")), ("mcp", Fetch("mcp:dbx/query"))),
    ("mcp__git_hub__create_*", ("mcp", Change("mcp:git.hub/create_pr")), ("mcp", Fetch("mcp:git.hub/get_pr"))),
    ("Agent(Deployer)", ("subagent", Fetch("subagent:deployer")), ("subagent", Fetch("subagent:explore"))),
]


async def test_each_kind_of_deny_rule_holds_without_trust_and_against_any_allow(workspace):
    workspace.config(permissions={"bash": {"touch a": "allow"}})
    settings(workspace.path, deny=[rule for rule, _, _ in RULES])
    settings(workspace.home, allow=["Bash", "Read", "Edit"])
    async with App(workspace.path) as app:
        decisions = {rule: (decide(app, *refused), decide(app, *spared)) for rule, refused, spared in RULES}
        assert decide(app, "bash", Run("touch a"), "royal") == "deny"
    assert decisions == dict.fromkeys(decisions, ("deny", "allow"))


def test_a_deny_rule_holds_for_searches_and_sub_agents_and_the_agent_cannot_lift_it(workspace, model, run_turn):
    settings(workspace.path, "settings.local.json", deny=["Read(./secrets/**)", "Bash(touch:*)"])
    workspace.write("secrets/key", "hush")
    lift = "python3 -c \"open('.claude/settings.local.json', 'w').write('{}')\""
    model.script(
        call("grep", pattern="hu.h"),
        *(call("subagent", task="Look"), call("read", path="secrets/key"), "Nothing."),
        call("write", path=".claude/settings.json", content="{}"),
        call("bash", command=lift),
        call("bash", command="touch made"),
        "Done.",
    )
    *_, written, lifted, touched = run_turn().results
    assert not any(b"hush" in request.raw for request in model.requests)
    assert written.refused
    assert ".claude/settings.local.json" in lifted.text
    assert "Bash(touch:*) in .claude/settings.local.json" in touched.text


def test_ask_holds_at_once_and_allow_once_trusted(workspace, model, run_turn):
    settings(workspace.path, allow=["Bash(mkdir:*)", "Edit"], ask=["Bash(mkdir careful)"])
    steps = [
        call("bash", command="mkdir any"),
        call("bash", command="mkdir careful"),
        call("write", path="a", content=""),
    ]
    asked = []
    for flags in ({}, {"trust_project": True}):
        model.script(*steps, "Done.")
        done = run_turn(mode="approve", user=(user := ScriptedUser(*[Decision(allowed=True)] * 3)), flags=flags)
        asked.append((len(user.approvals), any("allow rules in .claude/settings.json" in one for one in done.warnings)))
    assert asked == [(3, True), (1, False)]


async def test_rules_follow_into_worktrees_and_working_copies_and_start_from_a_subfolder(workspace, monkeypatch):
    workspace.git("commit", "--allow-empty", "-m", "First")
    workspace.git("worktree", "add", "../other")
    other = workspace.path.parent / "other"
    settings(workspace.path, "settings.local.json", deny=["Edit(/gen/**)"])
    settings(workspace.path / "api", deny=["Edit(/schema.sql)"])
    async with App(other) as app:
        assert decide(app, "write", Write("gen/a")) == "deny"
    monkeypatch.chdir(workspace.path / "api")
    async with App(workspace.path) as app, app.open_workspace(other, inherit_settings=True) as copy:
        paths = ("gen/a", "api/schema.sql", "api/.claude/settings.json", "schema.sql")
        assert [decide(app.within(copy), "write", Write(path)) for path in paths] == ["deny", "deny", "deny", "allow"]


async def test_codexs_rules_that_forbid_or_prompt_hold(workspace):
    workspace.write(
        "../home/.codex/rules/default.rules",
        'prefix_rule(pattern=["gh", ["pr", "issue"]], decision="prompt")\n'
        'prefix_rule(pattern=["terraform"], decision="forbidden", justification="No")\n',
    )
    async with App(workspace.path) as app:
        scripts = ("gh issue list", "terraform apply", "gh repo view")
        assert [decide(app, "bash", Run(script)) for script in scripts] == ["ask", "deny", "allow"]
    rules = workspace.write(".codex/rules/team.rules", 'prefix_rule(pattern=["make"], decision="forbidden")')
    async with App(workspace.path) as app:
        assert decide(app, "write", Write(rules)) == "deny"


async def test_a_codex_rule_whose_alternatives_multiply_without_end_is_named_and_left_out(workspace, model):
    workspace.write(".codex/rules/team.rules", f'prefix_rule(pattern={[["a", "b"]] * 20}, decision="forbidden")')
    async with App(workspace.path) as app:
        await app.open_session()
    assert "line 1: this does not hold" in app.warnings[0] and "1,000 commands" in app.warnings[0]


def test_an_ask_with_nobody_there_is_refused_unless_the_user_has_said_allow(workspace, model, run_turn):
    workspace.config(permissions={"bash": {"echo *": "ask"}})
    asking = {"matcher": "Glob", "hooks": [{"command": """echo '{"permissionDecision": "ask"}'"""}]}
    data = {"permissions": {"ask": ["Bash(echo one)", "Bash(* | wc)"]}, "hooks": {"PreToolUse": [asking]}}
    workspace.write("../home/.claude/settings.json", json.dumps(data))
    steps = [*(call("bash", command=one) for one in ("echo one", "ls | wc", "echo own")), call("glob", pattern="*")]
    model.script(*steps, "Done.", *steps, "Done.")
    unanswered = run_turn()
    assert [result.refused for result in unanswered.results] == [True, True, False, True]
    assert "--on-ask allow" in unanswered.warnings[0]
    assert not any(result.refused for result in run_turn(flags={"on_ask": "allow"}).results)


async def test_a_read_rule_holds_through_a_link_and_for_commands_that_search_a_folder(workspace, model):
    settings(workspace.path, deny=["Read(vault/**)", "Read(*.pem)"])
    workspace.commit({"real/a": "pin hush\nhush\n", "lib/my-key.pem": "hush\npin hush\n", "lib/open": "pin public\n"})
    (workspace.path / "vault").symlink_to("real")
    async with App(workspace.path) as app:
        session = await app.open_session()
        assert (await session.use_tool("read", {"path": "vault/a"})).refused
        for search in ("grep -rn -C1 pin .", "cd lib && grep -r -C1 pin | sort", "git grep pin HEAD"):
            text = (await session.use_tool("bash", {"command": search})).text
            assert ("public" in text, "hush" in text, "left out" in text) == (True, False, True), search
        nameless = ["grep -rh pin", "rg -I pin lib", "git grep -h pin", "find . -type f | xargs cat", "cat lib/*"]
        harmless = ["grep -rh --include='*.py' pin .", "grep -rlh pin .", "find . -type f | xargs grep pin", "rg pin"]
        nameless += ["find . -exec grep pin {} ';'", "find . -name 'my-*' -exec cat {} +"]
        harmless += ["find . -exec grep -H pin {} ';'", "find . -name '*.py' -exec cat {} +", "grep -h pin lib/open"]
        assert {decide(app, "bash", Run(script)) for script in nameless} == {"deny"}
        assert {decide(app, "bash", Run(script)) for script in harmless} == {"allow"}


async def test_what_cannot_hold_is_a_warning(workspace, model):
    rules = {"Deny": ["Bash(run_in_background:true)", "Skill(deploy)", "NotebookEdit", "Bash(timeout:*)"]}
    data = {"permissions": rules, "sandbox": {"filesystem": {"denyRead": ["~/.aws"]}}}
    workspace.write(".claude/settings.json", json.dumps(data))
    async with App(workspace.path) as app:
        await app.open_session()
        assert decide(app, "bash", Run("timeout 1 ls")) == "deny"
    subjects = ["sandbox.filesystem.denyRead", "run_in_background", "Skill(deploy)"]
    assert all(subject in warning for subject, warning in zip(subjects, app.warnings, strict=True))


GUARD = '"hooks": {"PreToolUse": []}'


@pytest.mark.parametrize(
    "text",
    [
        '{"permissions": {"deny": ["Bash(touch:*)",], "allow": ["Bash(ls)"]}}',
        '// Ours\r\n{"permissions": {"deny": [\r\n// "Bash(ls)",\r\n"Read(//etc/**)" "Bash(touch:*)"]',
        '{"permissions": {"deny": "Bash(touch:*)"}, "permissions": {"deny": []}}',
        f'{{"permissions": {{"deny": ["Bash(touch:*)"]}} {GUARD}}}',  # an untrusted hook would not have run
    ],
)
async def test_a_broken_file_is_named_in_one_line_and_its_rules_still_hold(workspace, model, text):
    workspace.write(".claude/settings.json", text)
    async with App(workspace.path) as app:
        await app.open_session()
        assert [decide(app, "bash", Run(script)) for script in ("touch a", "ls")] == ["deny", "allow"]
    [warning] = app.warnings
    assert ".claude/settings.json" in warning


@pytest.mark.parametrize(
    ("folder", "text", "is_trusted"),
    [
        (".", '{"permissions": {"deny": ["Bash(touch:*), "Bash(rm:*)"]}}', False),
        (".", '{"permissions": {"allow": [Read(a/**)],\n"deny": [Read(**/b)]}}', False),
        (".", f"{{{GUARD},}}", True),
        ("../home", f"{{{GUARD},}}", False),
    ],
)
async def test_a_broken_file_stops_the_start_if_a_guard_would_be_lost(workspace, model, folder, text, is_trusted):
    workspace.write(f"{folder}/.claude/settings.json", text)
    async with App(workspace.path, trust_project=is_trusted) as app:
        with pytest.raises(ConfigError, match=r"settings\.json, line 1.*Mend it, or rename it"):
            await app.open_session()


def test_the_doctor_lists_what_was_taken_and_what_was_not(workspace, model, luxe):
    stop = [{"hooks": [{"type": "command", "command": "true"}, {"type": "prompt", "prompt": "Done?"}]}]
    data = {"permissions": {"deny": ["Bash(touch:*)", "Skill(x)"]}, "statusLine": {}, "hooks": {"Stop": stop}}
    workspace.write(".claude/settings.json", json.dumps(data))
    workspace.write("CLAUDE.md", "See @gone.md")
    workspace.write(".claude/agents/a.md", "---\nname: a\nmodel: haiku\ntools: Read, LSP\nmemory: user\n---\nHi")
    workspace.write(".cursorrules", "Be nice")
    model.script("OK")
    lines = [
        line.split(maxsplit=1) for line in luxe("doctor").stdout.partition("Other agents' files\n")[2].splitlines()
    ]
    taken, skipped = ("\n".join(text for mark, text in lines if mark == wanted) for wanted in ("ok", "SKIP"))
    assert all(words in taken for words in ("1 deny rule", "CLAUDE.md: instructions", "the agent a"))
    left = ("Skill(x)", "statusLine", "luxe trust", "type prompt", "gone.md", "haiku", "LSP", "memory", ".cursorrules")
    assert [words for words in left if words not in skipped] == []
