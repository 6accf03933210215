import json
import subprocess
import sys
import venv
from types import SimpleNamespace

import jsonschema
import pytest

from luxe_core import App, ConfigError
from luxe_setup import initializing


def test_init_keeps_the_rest_of_the_file_and_trusts_its_gate(workspace, luxe):
    workspace.config(agent={"remember_model": False}, tools={"disabled": ["mcp"]})
    workspace.commit({"tests/test_a.py": "def test_a():\n    assert 1\n", "pytest.ini": "[pytest]\n"})
    done = luxe("init", input="y\n\nn\n" + "\n" * 30)
    first_asked = done.stderr.partition("Enable ")[2].partition("?")[0]
    config = json.loads((workspace.config_dir / "config.json").read_text())
    assert config == {"agent": {"remember_model": False}, "tools": {"disabled": ["mcp", first_asked]}}
    assert "Enable bash" not in done.stderr
    assert "pytest" in json.loads(workspace.read(".luxe/config.json"))["gate"]["commands"][0]
    app = App()
    app.reload()
    assert (list(app.trust.asked), app.trust.pending) == (["gate.commands"], {})


def test_init_runs_each_command_once_and_recommends_those_that_can_pass(workspace, luxe):
    scripts = {"lint": "eslint --fix .", "typecheck": "echo a.ts:1 bad type; exit 2"}
    workspace.commit(
        {
            "package.json": json.dumps({"scripts": scripts}),
            "Makefile": "test:\n\techo ran >> runs; false\n",
            "pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nstrict = true\nfiles = ['a']\n",
        }
    )
    workspace.write(".venv/bin/ruff", "#!/bin/sh\n").chmod(0o755)
    workspace.write(".venv/bin/mypy", "")
    done = luxe("init", input="\n" * 3 + "y\n" + "\n" * 30)
    gate = {"commands": [["make", "test"], [".venv/bin/ruff", "check", "--no-fix"]], "review": True}
    assert json.loads(workspace.read(".luxe/config.json")) == {"gate": gate}
    assert workspace.read("runs") == "ran\n"
    assert "Types: running `.venv/bin/mypy` once\n  It cannot start" in done.stdout
    assert "Types: running `npm run typecheck`" in done.stdout
    assert "npm run lint" not in done.stdout
    assert done.stderr.rindex("Check each") < done.stderr.index("every phase?") < done.stderr.index("Enable")

    workspace.write(".venv/bin/mypy", "#!/bin/sh\n").chmod(0o755)
    assert "Tests:" not in luxe("init", input="\n" * 30).stdout
    assert json.loads(workspace.read(".luxe/config.json"))["gate"]["commands"] == [
        *gate["commands"],
        [".venv/bin/mypy"],
    ]


def test_init_takes_the_commands_that_it_is_given_in_place_of_the_gate(workspace, luxe):
    workspace.project_config(gate={"commands": [["slow"]]})
    done = luxe("init", "--defaults", "--check", "echo 'a b'", "--check", "true && true")
    commands = [["echo", "a b"], ["sh", "-c", "true && true"]]
    assert json.loads(workspace.read(".luxe/config.json")) == {"gate": {"commands": commands}}
    assert "Next: `luxe --plan`" in done.stdout
    again = luxe("trust")
    assert (again.returncode, "You have trusted all" in again.stderr, "[y/N]" in again.stderr) == (0, True, False)


async def test_init_puts_a_slow_suite_after_a_quick_linter_and_refuses_a_broken_check(workspace, monkeypatch):
    workspace.commit({"Makefile": "test:\n\ttrue\n", "pyproject.toml": "[tool.ruff.lint]\n"})
    workspace.write(".venv/bin/ruff", "#!/bin/sh\n").chmod(0o755)
    moments = iter([0, 100, 100, 101])  # each command's start and end
    monkeypatch.setattr(initializing, "time", SimpleNamespace(monotonic=lambda: next(moments)))
    questions = initializing.Questions(defaults=True)
    async with App(workspace.path) as app:
        await initializing.choose_commands(app, questions)
        with pytest.raises(ConfigError, match="No closing quotation"):
            await initializing.choose_commands(app, questions, ["echo 'a"])
    commands = json.loads(workspace.read(".luxe/config.json"))["gate"]["commands"]
    assert [command[0] for command in commands] == [".venv/bin/ruff", "make"]


async def test_init_counts_the_tests_beside_a_file_that_does_not_load(workspace):
    workspace.commit({"test_a.py": "def test_a(): pass\n", "test_b.py": "import not_installed\n"})
    async with App(workspace.path) as app:
        trial = await initializing.try_once(app, initializing.Candidate("Tests", [sys.executable, "-m", "pytest"]))
    assert "(1 passed)" in trial.verdict


def test_init_says_when_it_has_no_answers_or_finds_no_tests(luxe):
    done = luxe("init")
    assert (done.returncode, "--defaults" in done.stderr) == (2, True)
    assert "Found no tests" in luxe("init", "--defaults").stdout


def test_init_does_not_trust_a_gate_that_it_did_not_write(workspace, luxe):
    workspace.project_config(gate={"commands": [["sh", "theirs.sh"]]})
    workspace.write("pytest.ini", "[pytest]\n")
    assert luxe("init", "--defaults").returncode == 0
    app = App()
    app.reload()
    assert app.trust.pending == {"gate.commands": [["sh", "theirs.sh"]]}


def test_doctor_shows_sources_and_checks_the_model_and_the_sandbox(workspace, model, luxe):
    workspace.project_config(agent={"max_tool_iterations": 9})
    workspace.models(providers={"lab": {"base_url": model.url, "api_key": "$LAB_KEY"}})
    model.script("OK")
    done = luxe("doctor", env={"LAB_KEY": "sk-secret-123456"})
    assert f"agent.max_tool_iterations = 9  ({workspace.path}/.luxe/config.json)" in done.stdout
    assert "lab: from $LAB_KEY" in done.stdout
    assert "sk-secret" not in done.stdout
    assert "scripted/m answered" in done.stdout
    assert "a command cannot write in Luxe's state" in done.stdout
    assert done.returncode == 0


def test_doctor_fails_when_the_model_does_not_answer(model, luxe):
    model.stop()
    done = luxe("doctor")
    assert done.returncode == 1
    assert "FAIL scripted/m: cannot connect" in done.stdout


def test_plugin_list(workspace, luxe):
    workspace.config(plugins={"disabled": ["shell"]})
    plugins = {plugin["name"]: plugin for plugin in json.loads(luxe("plugin", "list", "--json").stdout)}
    assert "edit" in plugins["files"]["contributes"]["tools"]
    assert plugins["shell"]["status"] == "disabled"
    assert "comes with Luxe" in luxe("plugin", "remove", "files").stderr


def test_plugin_list_names_a_replaced_tool_and_a_hook_that_nothing_calls(luxe, install_plugin):
    source = """from luxe_core import hookimpl, tool
LUXE_API = 1
@tool()
def grep(pattern: str) -> str:
    "Search."
@hookimpl
def luxe_tools():
    yield grep
@hookimpl(optionalhook=True)
def luxe_after_trun():
    pass
"""
    install_plugin("acme", source)
    listing = luxe("plugin", "list").stdout
    assert "its grep is replaced by that of acme" in listing
    assert 'nothing calls luxe_after_trun: no loaded plugin declares it. Did you mean "luxe_after_turn"?' in listing
    assert listing.count("nothing calls") == 1


def test_doctor_keeps_a_webhook_secret(workspace, luxe):
    workspace.config(loop={"notify": ["http://127.0.0.1:9/hooks/T0K3N-0f-the-hook"]})
    shown = luxe("doctor").stdout
    assert "loop.notify = " in shown
    assert "T0K3N" not in shown


@pytest.mark.parametrize("name", ["../up", "9lives", "json", "read", "files", "taken"])
def test_plugin_new_refuses_a_name_that_would_not_work(workspace, luxe, name):
    workspace.write("taken/mine.txt", "")
    assert luxe("plugin", "new", name).returncode == 2
    assert workspace.git("status", "--short", "-uall") == "?? taken/mine.txt\n"


def test_generated_plugins_pass_their_own_tests(workspace, luxe):
    kinds = ("tool", "gate", "reviewer", "provider", "mode", "style")
    for kind in kinds:
        assert luxe("plugin", "new", f"acme-{kind}", "--kind", kind).returncode == 0
    sources = " ".join(f"acme-{kind}/src" for kind in kinds)
    command = [sys.executable, "-m", "pytest", "-q", "-o", f"pythonpath={sources}", "--rootdir=."]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "7 passed" in done.stdout, done.stdout


def test_the_schema_takes_good_settings_and_refuses_bad_ones(luxe):
    schema = json.loads(luxe("schema").stdout)
    jsonschema.validate({"agent": {"max_tool_iterations": None}, "tools": {"disabled": ["web_search"]}}, schema)
    for bad in ({"agent": {"on_ask": "maybe"}}, {"agent": {"max_turn": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(bad, schema)


@pytest.mark.parametrize(
    ("words", "offered"), [("luxe doc", "doctor"), ("luxe plugin in", "install"), ("luxe --hea", "--headless")]
)
def test_completion(luxe, words, offered):
    assert "_LUXE_COMPLETE" in luxe("completion", "bash").stdout
    env = {"_LUXE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert luxe(env=env).stdout.split() == [f"plain,{offered}"]


def test_init_does_not_keep_a_test_runner_that_is_not_installed(workspace, luxe):
    workspace.commit({"pytest.ini": "[pytest]\n", "tests/test_a.py": "def test_a(): ...\n", ".gitignore": ".venv\n"})
    venv.create(workspace.path / ".venv", symlinks=True)
    assert "Install what it lacks" in luxe("init", "--defaults").stdout
    assert not (workspace.path / ".luxe/config.json").exists()
