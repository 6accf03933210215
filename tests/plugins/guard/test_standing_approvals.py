import json

import pytest

from luxe_core import (
    Action,
    App,
    CallMatching,
    CallPattern,
    Change,
    Decision,
    Fetch,
    PermissionRule,
    PermissionRules,
    Read,
    Run,
    StandingApprovals,
    Write,
    hookimpl,
)
from luxe_royal import consent
from luxe_testkit import call

ONLY_READ = r"""
ls -la src && cat a.py | head -20 | wc -l
cd src && grep -rn "a b" *.py 2>/dev/null || echo "none: $?"
git status --short; git --no-pager log --oneline -5 2>&1; git -C src diff HEAD~1 -- '*.py'
git branch -a; git stash list; git remote -v; git config --get user.name
find . -name '*.py' -not -path '*/x/*' | sort -u | uniq -c
sed -n '10,20p' a.py; rg -n foo src/*.py; timeout 5 tail -n3 < a.py
for f in *.py; do wc -l "$f"; done; if [ -f a.py ]; then echo "$(pwd)"; fi
set -euo pipefail; ps aux | grep x || exit 1
python3 --version; command -v node; LC_ALL=C date +%F; printf '%s\n' a
"""
MAY_CHANGE = r"""
cat a.py > b.py
echo hi >> b.py
ls >& b.py
ls; touch b
ls $(touch b)
ls `touch b`
cat <(touch b)
./ls
PATH=. ls
PATH=.; ls
GIT_PAGER=./x git log
ls() { touch b; }; ls
echo {PATH}>/dev/null; ls
printf -v PATH .; ls
printf %n PATH; ls
for PATH in .; do ls; done
echo ${x:=1} $((y))
(( y ))
test -v 'a[$(touch b)]'
find . -name x -delete
find . -exec touch b ';'
find . 2>/dev/null -delete
find . $(echo -delete)
find . {-delete,-print}
sort -uo b a.py
sort --out=b a.py
sort *
uniq a.py b.py
sed -i s/a/b/ a.py
sed -n '1w b' a.py
rg --pre ./x foo
git -c core.pager=./x log
git diff --output=b
git grep -Otouch x
git branch topic
git branch -D topic
git tag v1
git stash
git config user.name x
cd vendor && git status
git -C /tmp status
cat < /dev/tcp/localhost/1
ls | xargs touch
env touch b
time touch b
awk 'BEGIN { system("x") }'
"""
PREFIXES = {
    "npm run test -- --watch=false": "npm run test *",
    "cd src && CI=1 timeout 60 npm test 2>&1 | tail -5": "npm test *",
    "pytest -x tests/a.py": "pytest *",
    "uv run pytest tests": "uv run pytest *",
    "python3 -m pytest -q": "python3 -m pytest *",
    "python manage.py migrate": "python manage.py *",
    "./gradlew test --info": "./gradlew test *",
    "npx vitest run a.ts": "npx vitest run *",
    "ruff check . && cargo test --all": "ruff check *, cargo test *",
    "git add . && git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\"": "git add *, git commit *",
    "gh pr view 3": "gh pr view *",
}
NO_PREFIX = """
bash -c 'npm test'
sh
sudo make install
python -c 'print(1)'
python3.12 -m timeit x
python
node -e x
uv run python -c x
uv run
npx -y thing
npm run
cargo +nightly test
nvm exec 20 x
uv run https://localhost/x.py
npm --prefix x test
npm exec -c x
git -c a=b commit
git config core.pager x
git difftool
git grep -O x
gsed -i s/a/b/ a.py
hyperfine ls
docker run x
gh api /x
env X=1 npm test
xargs touch
rm -rf build
curl localhost
LD_PRELOAD=x npm test
npm test > out.log
cd /tmp && npm test
npm test && eval x
"""


class Chooser:
    """Picks each answer by its label."""

    def __init__(self, *labels):
        self.labels, self.asked = list(labels), []

    async def approve(self, approval):
        self.asked.append(approval)
        by_label = {option.label: decision for option, decision in approval.choices().items()}
        return by_label[self.labels.pop(0)] if self.labels else Decision(allowed=False)


def with_rules(*rules):
    class Found:
        def rules(self):
            return [
                PermissionRule(CallPattern(table, text), verdict, f"{text} in x.json") for verdict, table, text in rules
            ]

        @hookimpl
        def luxe_services(self, kind):
            return [self] if kind is PermissionRules else []

    return [Found()]


def test_approve_mode_asks_only_about_commands_that_may_change_something(judge, workspace):
    judge = judge()
    workspace.write("vendor/.git/config", "")
    for script in ONLY_READ.strip().split("\n"):
        assert judge(script, mode="approve").decision == "allow", script
    for script in [*MAY_CHANGE.strip().split("\n"), "cat <<EOF\n$(touch b)\nEOF"]:
        assert judge(script, mode="approve").decision != "allow", script
    assert judge("cat .env", mode="approve").decision == "deny"
    assert judge("ls", mode="explore").decision == "deny"


def test_only_a_prefix_that_names_a_task_is_offered(judge):
    judge = judge()

    def offered(script):
        action = Action("bash", (Run(script),), judge.app.mode("approve"))
        return [grant.covers for grant in judge.app.service(StandingApprovals).offers(action)][:1]

    assert {script: offered(script) for script in PREFIXES} == {script: [one] for script, one in PREFIXES.items()}
    assert [script for script in NO_PREFIX.strip().split("\n") if offered(script)] == []


async def test_what_was_allowed_is_not_asked_again_until_it_is_revoked(workspace, model):
    async def asked_about(session, *calls):
        before = len(session.user.asked)
        model.script(*(call("bash", command=one) if isinstance(one, str) else one for one in calls), "Done.")
        await session.send("Go")
        return [approval.summary for approval in session.user.asked[before:]]

    workspace.config(permissions={"bash": {"touch asked*": "ask", "touch denied*": "deny"}})
    user = Chooser("Always allow", "Allow for this session", "Allow all edits", "Allow for this session")
    writes = [call("write", path=name, content="x") for name in ("a.txt", "b.txt")]
    async with App(workspace.path) as app, await app.open_session(mode="approve", user=user) as session:
        calls = ["touch a", "touch b && ls", "mkdir c", "mkdir d; touch e", *writes, "ls > f", "rm a", "rm a"]
        assert await asked_about(session, *calls) == ["touch a", "mkdir c", "a.txt", "rm a"]
        beyond = ["touch g; rm b", "touch asked", "touch denied", "cd /tmp && touch h"]
        assert await asked_about(session, *beyond) == ["touch g; rm b", "touch asked", "cd /tmp && touch h"]
        assert "touch asked*" in user.asked[-2].reason and not user.asked[-2].grants
        assert session.judge("write", [Write(workspace.path / ".git/info/attributes")]).decision != "allow"
        listing = (await session.submit("/permissions")).text
        for line in ("1.  allow  bash: mkdir *", "all edits", "bash: rm a", "(always, in", "-   deny   bash: touch d"):
            assert line in listing
        await session.submit("/permissions revoke 1")
        assert await asked_about(session, "mkdir i") == ["mkdir i"]
        stored = app.state_dir / "approvals.json"
    content = json.loads(stored.read_text())
    assert (content["version"], content["allow"]) == (1, [{"table": "bash", "pattern": "touch *"}])
    assert {path.name for path in workspace.path.glob("[a-i]*")} == {"b", "c", "d", "e", "f", "a.txt", "b.txt"}

    async with App(workspace.path) as app, await app.open_session(mode="approve", user=Chooser()) as session:
        assert await asked_about(session, "touch j", "rm b") == ["rm b"]
        await session.submit("/permissions revoke all")
        assert await asked_about(session, "touch k") == ["touch k"]


async def test_what_was_allowed_for_good_does_not_pass_to_another_repository_at_the_same_path(
    workspace, model, tmp_path
):
    async def is_allowed(*answers):
        model.script(call("bash", command="touch a"), "Done.")
        async with (
            App(workspace.path) as app,
            await app.open_session(mode="approve", user=Chooser(*answers)) as session,
        ):
            await session.send("Go")
            return not session.user.asked, consent.given(app)

    workspace.commit({"one": ""})
    consent.give(App(workspace.path))
    assert await is_allowed("Always allow") == (False, True)
    (workspace.path / ".git").rename(tmp_path / "origin")
    workspace.git("clone", "--quiet", "--no-checkout", str(tmp_path / "origin"), str(tmp_path / "clone"))
    (tmp_path / "clone/.git").rename(workspace.path / ".git")
    assert await is_allowed() == (True, True)
    (workspace.path / ".git").rename(tmp_path / "clone/.git")
    workspace.git("init", "--quiet")
    workspace.commit({"another": ""})
    assert await is_allowed() == (False, False)


@pytest.mark.parametrize("content", ['{"version": 2, "allow": []}', '{"version": 1, "allow": ["*"]}', "{"])
def test_a_file_of_approvals_that_cannot_be_read_allows_nothing_and_is_named(judge, content):
    judge = judge()
    judge.app.state_dir.mkdir(parents=True, exist_ok=True)
    (judge.app.state_dir / "approvals.json").write_text(content)
    assert judge("touch a", mode="approve").decision == "ask"
    assert "approvals.json" in judge.app.warnings[-1]


def test_another_plugins_rules_hold_through_the_guards_matching(judge, workspace):
    workspace.config(permissions={"bash": {"touch just-this": "allow"}})
    judge = judge(
        plugins=with_rules(
            ("deny", "bash", "touch *"),
            ("ask", "bash", "make deploy *"),
            ("allow", "bash", "make *"),
            ("allow", "read", "**"),
            ("allow", "edit", "src/**"),
            ("allow", "tools", "mcp:github/*"),
            ("deny", "fetch", "*.example.com"),
        )
    )
    assert str(judge("ls; env touch just-this")) == "deny: the user's rule touch * in x.json applies"
    assert judge(Read(workspace.path / ".env"), tool="read").decision == "deny"
    assert judge(Fetch("https://Docs.Example.com./a"), tool="fetch").decision == "deny"
    scripts = ["make test | tail", "make deploy", "make test && rm x"]
    assert [judge(script, mode="approve").decision for script in scripts] == ["allow", "ask", "ask"]
    writes = [Write(workspace.path / name) for name in ("src/a.py", "b.py")]
    assert [judge(write, tool="write", mode="approve").decision for write in writes] == ["allow", "ask"]
    changes = [Change("mcp:github/comment"), Change("mcp:jira/comment")]
    assert [judge(change, tool="mcp", mode="approve").decision for change in changes] == ["allow", "ask"]

    matching, pushes = judge.app.service(CallMatching), [CallPattern("bash", "git push *")]
    assert [matching.any_part(pushes, "bash", [Run(one)]) for one in ("ls; git -C . push", "git log")] == [True, False]
    assert [matching.every_command(["git diff *"], one) for one in ("git diff a", "git diff; ls")] == [True, False]
