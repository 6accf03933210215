import json
import sys
from pathlib import Path

import pytest

from luxe_testkit import call

ROOT = Path(__file__).parents[2]
PLUGINS = sorted(path.name for path in (ROOT / "plugins").iterdir() if (path / "pyproject.toml").exists())
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("contrib/plugins/*/pyproject.toml"))
SMALLEST = ["luxe_core", *(f"plugins/{name}" for name in ("openai", "files", "shell", "modes", "headless"))]
KINDS = ("tool", "gate", "reviewer", "provider", "mode", "style")
IMPORT_EVERYTHING = """
import importlib, pkgutil, sys
from luxe_core import App
app = App()
app.reload()
package = app.plugins.found[sys.argv[1]].module
assert package and not app.warnings, app.warnings
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    if module.name != "luxe_picker.widget":  # only the app loads it, and the app brings Textual
        importlib.import_module(module.name)
"""

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def runs_a_turn(model, run_here):
    def check(luxe):
        model.script(call("bash", command="echo $((6 * 7))"), "Done.")
        output = run_here(luxe, "--headless", "-p", "Go.", input="")
        assert model.requests[-1].results == ["42"]
        return output

    return check


def loaded(run_here, luxe):
    plugins = json.loads(run_here(luxe, "plugin", "list", "--json"))
    return {plugin["name"]: plugin for plugin in plugins if plugin["status"] == "loaded"}


def test_the_core_alone_says_what_it_lacks(venv, wheel, run_here):
    assert "openai, files, shell, modes, headless" in run_here(venv(wheel("luxe_core")) / "luxe", code=2)


@pytest.mark.parametrize("by_url", [False, True])
def test_the_smallest_install(repository, venv, sh, runs_a_turn, by_url):
    sources = [f"git+file://{repository}#subdirectory={part}" if by_url else repository / part for part in SMALLEST]
    scripts = venv(*sources, pip=not by_url)
    assert "guard and sandbox" in runs_a_turn(scripts / "luxe")
    packages = sh("uv", "pip", "freeze", "--python", scripts / "python").lower()
    assert not [name for name in ("textual", "tree-sitter", "mcp") if f"\n{name}" in packages]


def test_a_plugin_without_the_core_fetches_nothing(wheel, tmp_path, sh):
    sh("uv", "venv", "--quiet", "--python", sys.executable, tmp_path / "venv")
    assert "0.1.0+src" in sh(
        "uv", "pip", "install", "--offline", "--python", tmp_path / "venv", wheel("plugins/modes"), code=1
    )


@pytest.mark.parametrize("name", PLUGINS)
def test_each_plugin_installs_alone_beside_the_core(venv, wheel, run_here, name):
    scripts = venv(wheel("luxe_core"), wheel(f"plugins/{name}"), *["temporalio"] * (name == "fleet"))
    run_here(scripts / "python", "-c", IMPORT_EVERYTHING, name)
    run_here(scripts / "luxe", "--help")


def test_the_wheel_takes_a_plugin_of_each_kind(workspace, model, venv, wheel, sh, run_here, runs_a_turn):
    scripts = venv(wheel("."), wheel("plugins/todo"), "pytest", "mypy")
    luxe = scripts / "luxe"
    assert sorted(loaded(run_here, luxe)) == PLUGINS
    assert "luxe:" not in runs_a_turn(luxe)
    for kind in KINDS:
        run_here(luxe, "plugin", "new", f"acme-{kind}", "--kind", kind)
        sh(luxe, "plugin", "install", f"acme-{kind}", cwd=workspace.path)
        run_here(scripts / "pytest", f"acme-{kind}")
    run_here(scripts / "mypy", "--strict", *(f"acme-{kind}/src" for kind in KINDS))
    plugins = loaded(run_here, luxe)
    assert all(plugins[f"acme-{kind}"]["contributes"][f"{kind}s"] for kind in KINDS)

    workspace.config(
        agent={"communication": "acme-style"},
        gate={"use": ["acme-gate"], "review": True},
        reviewer={"use": "acme-reviewer"},
    )
    workspace.commit({"README.md": "one two three", "PLAN.md": "## Phase 0\nWrite a.txt.\n"})
    assert "You said: Hi" in run_here(luxe, "--headless", "-p", "Hi", "--model", "acme-provider/echo", input="")
    model.script(call("acme_tool"), call("write", path="a.txt", content=""), "Done.")
    run_here(luxe, "--headless", "-p", "Go.", "--mode", "acme-mode", input="")
    counted, refused = model.requests[-1].results
    assert (counted, "only Markdown" in refused, "changelog" in model.requests[-1].text) == ("3 words", True, True)
    for content in ("<<<<<<< HEAD", "TODO", "Finished."):
        model.script(call("write", path="a.txt", content=content), call("phase_done", summary="Done."))
    run_here(luxe, "loop", "start")
    assert "merge conflict marker" in model.requests[-1].text
    assert "Finish or remove this" in model.requests[-1].text


@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_a_plugin_survives_an_upgrade_from_the_git_url(
    workspace, repository, tmp_path, venv, sh, run_here, runs_a_turn, installer
):
    source = tmp_path / "source"
    sh("git", "clone", "--quiet", repository, source)
    url, scripts = f"git+file://{source}", tmp_path / "bin"
    env = {"PIPX_HOME": str(tmp_path / "pipx"), "UV_TOOL_DIR": str(tmp_path / "tools")}
    env |= dict.fromkeys(("PIPX_BIN_DIR", "PIPX_MAN_DIR", "UV_TOOL_BIN_DIR"), str(scripts))
    if installer == "pip":
        scripts = venv(url, pip=True)
        upgrade = [scripts / "pip", "install", "--upgrade", url]
    else:
        tool = ["pipx"] if installer == "pipx" else ["uv", "tool"]
        sh(*tool, "install", "--python", sys.executable, url, env=env)
        upgrade = [*tool, "upgrade", "luxe"]
    luxe = scripts / "luxe"
    runs_a_turn(luxe)
    run_here(luxe, "plugin", "new", "acme-tool")
    sh(luxe, "plugin", "install", "./acme-tool", cwd=workspace.path)

    sh(
        "sed",
        "-i.old",
        "s/0.1.0+src/0.1.1+src/",
        *source.glob("*/pyproject.toml"),
        *source.glob("plugins/*/pyproject.toml"),
    )
    sh("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qam", "Next", cwd=source)
    sh(*upgrade, env=env)
    assert "0.1.1" in run_here(luxe, "--version")
    assert "acme-tool" in loaded(run_here, luxe)
    sh(luxe, "plugin", "remove", "acme-tool", cwd=workspace.path)
    sh(*upgrade, env=env)
    assert "acme-tool" not in loaded(run_here, luxe)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_plugin_passes_its_tests_from_its_own_wheel(venv, wheel, sh, name):
    tools = ("pytest-asyncio", "pytest-timeout", "ruff")
    scripts = venv(wheel("."), wheel("contrib/testkit"), wheel(f"contrib/plugins/{name}"), *tools)
    (tests,) = ROOT.glob(f"tests/**/test_{name.replace('-', '_')}.py")
    options = ("-q", "-o", "pythonpath=", "-o", "addopts=", "-p", "no:cacheprovider")
    assert "skipped" not in sh(scripts / "pytest", *options, tests, cwd=ROOT)
