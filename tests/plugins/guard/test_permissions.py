import pytest

from luxe_core import Change, Fetch, Read, Write
from luxe_testkit import call

RULES = {"git push *": "ask", "terraform *": "deny", "rm -rf *": "deny", "npm run deploy": "deny"}


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("git push", "ask"),
        ("git -C d push origin main", "ask"),
        ("make && sh -c 'env A=1 git push'", "ask"),
        ("git push && /opt/bin/terraform apply", "deny"),
        ("rm -r -f build", "deny"),
        ("rm build --force -R", "deny"),
        ("npm --prefix app run deploy", "deny"),
        ("rm -r build", "allow"),
        ("npm run deploy-docs", "allow"),
        ("git commit -m 'git push; terraform apply'", "allow"),
    ],
)
def test_a_command_rule_meets_each_part_however_it_is_written(workspace, judge, command, decision):
    workspace.config(permissions={"bash": RULES})
    assert judge()(command).decision == decision


def test_a_chain_is_allowed_only_if_every_part_is(workspace, judge):
    workspace.config(permissions={"bash": {"*": "ask", "git status *": "allow", "ls *": "allow", "uv run *": "allow"}})
    verdict = judge()
    assert verdict("git -C d status && sh -c 'ls -l' && uv run pytest").decision == "allow"
    for command in ("ls && make", "ls $(make)", "sh build.sh", "./ls", "npx ls", "perl -e 'system(\"ls\")'"):
        assert verdict(command).decision == "ask", command


def test_deny_beats_a_longer_allow_unless_it_is_the_catch_all(workspace, judge):
    workspace.config(permissions={"bash": {"*": "deny", "ls *": "allow", "git *": "deny", "git status": "allow"}})
    assert [judge()(command).decision for command in ("ls", "make", "git status")] == ["allow", "deny", "deny"]


def test_an_allow_rule_does_not_lift_the_floor(workspace, judge):
    workspace.config(permissions={"bash": {"git push *": "allow"}, "edit": {"~/**": "allow"}})
    assert judge()("git push -f").decision == judge()("touch ~/x").decision == "deny"


def test_path_rules_hold_file_tools_and_commands(workspace, judge):
    workspace.config(permissions={"read": {"secrets/**": "deny", "*.pem": "deny"}, "edit": {"**/gen/": "ask"}})
    workspace.write("secrets/a", "")
    (workspace.path / "link").symlink_to("secrets")
    verdict = judge()
    for effect in (Read(workspace.path / "secrets/a"), "cat link/a", "cd secrets; head *", "cat /etc/a.pem"):
        assert verdict(effect).decision == "deny", effect
    for effect in (Write(workspace.path / "gen/a"), "rm -r src/gen"):
        assert verdict(effect).decision == "ask", effect
    assert verdict("cat src/secrets.py gen/a").decision == "allow"


def test_path_rules_know_braces_a_bracketed_folder_and_several_double_stars(workspace, judge):
    patterns = ("**/*.{p12,key}", "app/[id]/**", "src/**/keys/**/*.ts", "{{name}}/*")
    workspace.config(permissions={"read": dict.fromkeys(patterns, "deny")})
    verdict = judge()
    for name in ("a.p12", "b/a.key", "app/[id]/a", "src/a/keys/b.ts", "src/keys/a/b.ts", "{{name}}/a"):
        assert verdict(Read(workspace.path / name)).decision == "deny", name
    for name in ("a.keys", "app/[slug]/a", "src/a/b.ts"):
        assert verdict(Read(workspace.path / name)).decision == "allow", name


def test_tool_rules_match_the_name_and_what_the_tool_reaches(workspace, judge):
    workspace.config(permissions={"tools": {"deploy": "deny", "mcp:github/*": "ask", "mcp:github/get_*": "allow"}})
    verdict = judge()
    assert verdict(tool="deploy").decision == "deny"
    assert verdict(Change("mcp:github/merge"), tool="mcp").decision == "ask"
    assert verdict(Fetch("mcp:github/get_issue"), tool="mcp").decision == "allow"
    assert verdict(Fetch("mcp:github/merge"), tool="web_fetch").decision == "allow"


def test_an_untrusted_project_tightens_and_never_loosens(workspace, judge):
    workspace.config(permissions={"bash": {"*": "deny", "ls *": "allow", "make test": "allow", "npm *": "ask"}})
    loosening = {"npm test": "allow", "curl *": "ask", "*": "ask"}
    workspace.project_config(permissions={"bash": {"make *": "deny", **loosening}, "read": {".env": "ask"}})
    verdict = judge()
    commands = ("make test", "npm test", "curl x", "id", "ls .", "cat .env")
    assert [verdict(command).decision for command in commands] == ["deny", "ask", "deny", "deny", "ask", "deny"]
    assert list(verdict.app.trust.pending) == ["permissions.bash"]
    assert judge(trust_project=True)("npm test").decision == "allow"


def test_a_project_that_only_tightens_needs_no_trust(workspace, judge):
    workspace.project_config(permissions={"bash": RULES})
    verdict = judge()
    assert verdict("git push").decision == "ask"
    assert not verdict.app.trust.asked


@pytest.mark.parametrize(("on_ask", "runs"), [(None, True), ("deny", False)])
def test_on_ask_answers_a_rule_when_nobody_is_there(workspace, model, run_turn, on_ask, runs):
    workspace.config(permissions={"bash": {"touch *": "ask"}})
    model.script(call("bash", command="touch made"), "Done.")
    run_turn(flags={"on_ask": on_ask})
    assert (workspace.path / "made").exists() == runs


def test_the_catch_all_spares_a_call_with_no_effect_and_a_name_does_not(workspace, judge):
    workspace.config(permissions={"tools": {"*": "deny", "todo": "deny"}})
    assert [judge()(tool=name).decision for name in ("phase_done", "todo")] == ["allow", "deny"]


@pytest.mark.parametrize("name", [".mcp.json", ".luxe/mcp.json"])
def test_the_agent_cannot_add_a_server_for_the_next_trusted_start(workspace, judge, name):
    assert judge()(Write(workspace.path / name), tool="write").decision == "deny"


@pytest.mark.parametrize(
    ("rules", "decision"),
    [
        ({"write": "deny"}, "deny"),
        ({"edit": "ask", "write": "allow"}, "ask"),
        ({"*": "deny", "edit": "allow", "write": "allow"}, "allow"),
    ],
)
def test_a_rule_for_edit_or_write_holds_for_apply_patch(judge, workspace, rules, decision):
    workspace.config(permissions={"tools": rules})
    assert judge()(Write(workspace.path / "a.txt"), tool="apply_patch").decision == decision
