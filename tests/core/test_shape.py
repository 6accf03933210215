"""The core's shape: it knows no plugin, and nothing in it imports upwards at run time."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

import luxe_core
from luxe_core import App, hooks

ROOT = Path(__file__).parents[2]
CORE = Path(luxe_core.__file__).parent
LAYERS = ["basics", "spec", "system", "agent", "host", "cli"]
VENDORS = r"(?i)openai|anthropic|claude|gemini|google|ollama|llama|mistral|deepseek|openrouter|azure|bedrock|qwen|\bgpt"
# Words that are a plugin's, a tool's or a mode's name, and also the core's own vocabulary in these files.
OWN_VOCABULARY = {
    "__init__.py": {"git", "hooks"},  # the function that runs the program, and the module of hook specs
    "spec/tools.py": {"read", "edit"},  # kinds of tool
    "spec/rules.py": {"bash", "read", "edit", "fetch"},  # tables of rules
    "spec/events.py": {"context"},  # a reason for a turn's end
    "agent/turn.py": {"context"},
    "spec/hooks.py": {"compaction"},  # a moment
    "agent/inbox.py": {"compaction"},
    "spec/core_settings.py": {"shell"},  # a block of settings
    "system/git.py": {"git", "grep", "local"},  # the program, and its own words
    "host/standard.py": {"modes"},  # a key of the manifests
    "host/app.py": {"modes"},
    "checks": {"approve"},  # a reviewer's verdict
}


def sources():
    return {str(path.relative_to(CORE)): path.read_text() for path in sorted(CORE.rglob("*.py"))}


def test_the_core_names_no_plugin_mode_or_tool(workspace):
    app = App()
    names = {*app.plugins.found, *app.tools, *app.modes, *app.providers}
    assert {"loop", "bash", "royal", "openai-completions"} <= names
    for file, source in sources().items():
        allowed = {word for place, words in OWN_VOCABULARY.items() if file.startswith(place) for word in words}
        strings = {node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)}
        assert not strings & names - allowed, file
        assert not re.findall(rf"\bthe (?:{'|'.join(names)}) (?:plugin|mode|tool)\b", source), file


def test_the_core_names_no_vendor():
    for path in (*CORE.rglob("*.py"), *CORE.rglob("*.md")):
        assert not re.findall(VENDORS, path.read_text()), path


def test_only_annotations_look_upwards():
    for file, source in sources().items():
        layer = file.partition("/")[0]
        if layer in LAYERS:
            tree = ast.parse(source)
            tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
            imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level == 2]
            assert {node.module.partition(".")[0] for node in imports} <= set(LAYERS[: LAYERS.index(layer)]), file


def test_each_manifest_says_truly_what_its_plugin_owns(workspace):
    app = App()
    contributed = {
        "commands": [(owner, one.name) for owner, one in app.plugins.contributions(hooks.luxe_commands)],
        "apis": [
            (owner, one.name) for owner, one in app.plugins.contributions(hooks.luxe_providers, app) if one.endpoints
        ],
        "modes": [
            (owner, name)
            for owner, one in app.plugins.contributions(hooks.luxe_modes, app)
            for name in (one.name, *one.aliases)
        ],
    }
    for belonging, pairs in contributed.items():
        declared = {
            (manifest.parent.name, name)
            for manifest in ROOT.glob("plugins/*/pyproject.toml")
            for name in tomllib.loads(manifest.read_text()).get("tool", {}).get("luxe", {}).get(belonging, ())
        }
        assert declared == set(pairs), belonging


@pytest.mark.parametrize(
    ("plugin", "arguments"),
    [
        ("loop", ["loop", "start"]),
        ("checkpoints", ["undo"]),
        ("sessions", ["--headless", "--continue"]),
        ("explore", ["--headless", "--mode", "explore", "-p", "Go."]),
        ("tui", []),
    ],
)
def test_a_missing_plugin_is_named_in_one_line(workspace, model, luxe, plugin, arguments):
    workspace.config(plugins={"disabled": [plugin]})
    done = luxe(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"needs the {plugin} plugin" in done.stderr
