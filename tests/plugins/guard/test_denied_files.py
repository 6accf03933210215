import json
import shutil
import sys

from luxe_core import App
from luxe_testkit import call

CUSTOMERS = "name,note\nAda Quill,owes hush money since March and is not to be told of it\n"
FILES = {
    "secrets/customers.csv": CUSTOMERS,
    "secrets/clé.txt": "hush\n",  # too short to be masked, but a diff names its file
    "prod/values.yaml": "replicas: three\r\nregion: hush-north\r\napi_token: hushQ7Zk29XmB4vLp81R\r\n",
    "staging/values.yaml": "replicas: three\nregion: public-south\n",
    "run.sh": "MODE=development ./serve  # public\n",
    ".gitignore": ".env\n",
}


def deny(workspace, *patterns):
    rules = {"permissions": {"deny": [f"Read({pattern})" for pattern in patterns]}}
    workspace.write(".claude/settings.json", json.dumps(rules))


async def bash(session, command, **more):
    result = await session.use_tool("bash", {"command": command, **more})
    assert not result.is_error, result.text
    return result.text


async def test_a_denied_files_lines_are_masked_however_a_command_comes_by_them(workspace, model):
    deny(workspace, "./secrets/**", "./.env", "prod/*.yaml")
    workspace.commit({"secrets/gone.txt": "the hush plan of last year\n"})
    (workspace.path / "secrets/gone.txt").unlink()
    workspace.commit(FILES)
    workspace.write(".env", "MODE=development\nOFFICE=hush street 5\n")
    python = f"{sys.executable} -S -c"
    async with App(workspace.path) as app:
        session = await app.open_session()
        for command in [
            "git log -p",
            "git log -p | grep -E 'plan|public'",
            "grep -rE 'region|owes|OFFICE' . | cut -d: -f2-",
            "grep -rnE 'public|owes' . | cut -d: -f3- | cut -c1-45",
            "tar c --exclude='*.txt' --exclude=.git . | tar xO",
            f"""{python} 'print([open(name).read() for name in (".env", "run.sh")])'""",
            f"""{python} 'print("public", open("prod/values.yaml").read().split()[-1])'""",
            "grep -rE 'region|owes' . > found.txt; git log -p > all.patch; cp -r prod old; echo public",
            "cat found.txt old/values.yaml",
        ]:
            text = await bash(session, command)
            assert ("public" in text, "hush" in text) == (True, False), f"{command}\n{text}"

        copy = (await session.use_tool("read", {"path": "old/values.yaml"})).text
        assert "replicas: three" in copy and "hush" not in copy
        written_back = await session.use_tool("write", {"path": "old/values.yaml", "content": "[masked]\n"})
        assert written_back.is_error

        await bash(session, "grep -r owes . | cut -d: -f2-", background=True)
        of_job = (await session.use_tool("job", {"id": 1, "action": "wait"})).text
        assert "[masked]" in of_job and "hush" not in of_job

        workspace.write("secrets/new.txt", "a hush line from just now\n")
        assert "hush" not in await bash(session, "grep -r 'just now' . | cut -d: -f2")


async def test_the_saved_copy_of_a_long_output_gives_nothing_away(workspace, model):
    deny(workspace, "secrets/**")
    filler = "a line of filler\n" * 3000
    workspace.commit({"a.txt": filler, "secrets/old.csv": CUSTOMERS, "z.txt": filler})
    shutil.rmtree(workspace.path / "secrets")
    async with App(workspace.path) as app:
        session = await app.open_session()
        await bash(session, "git show")
        (saved,) = workspace.path.glob(".luxe/**/*.log")
        assert "+[masked]" in await bash(session, f"grep owes {saved}")


async def test_what_does_not_come_from_a_denied_file_is_left_alone(workspace, model):
    deny(workspace, "./.env", "prod/**", "*.log", "dist/**")
    workspace.commit({**FILES, "prod/same.yaml": "the same in both\n", "staging/same.yaml": "the same in both\n"})
    workspace.write(".env", "MODE=development\nURL=http://localhost:3000\n")
    workspace.write("test.log", "AssertionError: 2 is not 3\n")
    workspace.write("new.sh", "export URL=http://localhost:3000\n")
    async with App(workspace.path) as app:
        session = await app.open_session()
        for name in ("run.sh", "new.sh", "staging/values.yaml", "staging/same.yaml"):
            assert await bash(session, f"cat {name}") == (workspace.path / name).read_text().strip()
        assert await bash(session, "echo AssertionError: 2 is not 3") == "AssertionError: 2 is not 3"
        assert await bash(session, '. ./.env; echo "Serving $MODE on $URL"') == (
            "Serving development on http://localhost:3000"
        )


async def test_a_denied_folder_outside_the_workspace_counts_too(workspace, model, tmp_path):
    (notes := tmp_path / "elsewhere/notes").mkdir(parents=True)
    (notes / "diary.md").write_text(CUSTOMERS, "utf-16")
    deny(workspace, f"/{notes}/**")
    async with App(workspace.path) as app:
        script = f"""{sys.executable} -S -c 'print(open("{notes}/diary.md", encoding="utf-16").read())'"""
        assert (await bash(await app.open_session(), script)).startswith("[masked]\n[masked]\n")


async def test_a_rule_for_all_but_one_folder_leaves_its_diffs_and_a_tests_alone(workspace, model):
    workspace.config(permissions={"read": {"*": "deny", "src/**": "allow"}})
    workspace.commit({"src/a.py": "public = 1\n", "notes": "hush\n"})
    async with App(workspace.path) as app:
        session = await app.open_session()
        text = await bash(session, "git log -p; printf -- '--- expected\\n+++ actual\\n-one\\n+two\\n'")
    assert ("+public = 1" in text, "+two" in text, "hush" in text) == (True, True, False)


async def test_commonplace_lines_of_denied_code_and_settings_are_masked_only_in_company(workspace, model):
    deny(workspace, "vendor/**", "*.json")
    code = 'try:\n    hush = first(thing)\nexcept ValueError:\n    continue\nreturn instance\nPIN = "hush-12"\n'
    settings = '{\n"private": true,\n"include": [\n"vite.config.ts",\n"web/pages/"\n],\n"owner": "hush and co"\n}\n'
    workspace.commit({"vendor/lib.py": code, "app.json": settings, "web/vite.config.ts": "", ".gitignore": "out/\n"})
    workspace.write("web/pages/home.js", "")
    workspace.write("en.json", '{"forgotPassword": "Forgot your password?", "apiKey": "ACME_SERVICE_API_KEY"}')
    workspace.write("web/login.js", login := "link('Forgot your password?', env.ACME_SERVICE_API_KEY)")
    workspace.write("out/traceback.txt", '  except ValueError:\n    continue\n "private": true\nweb/vite.config.ts')
    async with App(workspace.path) as app:
        session = await app.open_session()
        assert "masked" not in await bash(session, "cat out/traceback.txt; find web")
        for pattern in ("PIN", "owner", "first|except|contin|return"):
            assert "[masked]" in (
                text := await bash(session, f"grep -rE '{pattern}' . --exclude-dir=.git | cut -d: -f2-")
            )
            assert "hush" not in text

        assert await bash(session, "cat web/login.js") == login

        await session.use_tool("write", {"path": "out/mine.py", "content": 'PIN = "hush-12"\n'})
        assert await bash(session, "cat out/mine.py") == 'PIN = "hush-12"'


async def test_a_line_is_shown_once_a_readable_file_has_gained_it(workspace, model):
    deny(workspace, "secrets/**")
    workspace.commit({"secrets/motto.txt": "a motto for later\n", "README": "Soon.\n"})
    async with App(workspace.path) as app:
        session = await app.open_session()
        for _ in range(2):
            assert "later" not in await bash(session, "grep -r motto . | cut -d: -f2")
        workspace.write("README", "a motto for later\n")
        assert await bash(session, "cat README") == "a motto for later"


def test_a_loop_shows_denied_text_to_neither_the_agent_nor_the_reviewer_nor_the_report(workspace, model, luxe):
    deny(workspace, "./secrets/**")
    workspace.commit({**FILES, "PLAN.md": "# Plan\n\n## Phase 1: Copy\n\nMake a copy.\n"})
    gate = ["sh", "-c", "cat secrets/customers.csv; echo public; test -d old"]
    workspace.config(gate={"commands": [gate], "use": ["commands"], "review": True})
    model.script(
        call("read", path=str(workspace.path / "secrets/clé.txt")),  # in the main checkout
        call("phase_done", summary="Not yet."),
        call("bash", command="mkdir old; grep -r owes . > old/found.txt"),
        call("phase_done", summary="Copied."),
        call("review_verdict", verdict="approve"),
    )
    assert luxe("loop", "start", "--worktree").returncode == 0
    briefing, refusal, findings, _, review = (request.last for request in model.requests)
    assert "Refused" in refusal and "old/found.txt" in review
    for text in (briefing, findings, review, luxe("loop", "report").stdout):
        assert ("[masked]" in text, "hush" in text) == (True, False), text
