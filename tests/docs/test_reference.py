"""Every command, flag, setting and link in the manual, checked against the program."""

import json
import re
import runpy
from pathlib import Path

import click
import pytest

from luxe_core import App
from luxe_core.cli.main import default_command, subcommands
from luxe_setup.schema import config_schema

ROOT = Path(__file__).parents[2]
PAGES = [*(ROOT / f"{name}.md" for name in ("README", "CONTRIBUTING", "CHANGELOG")), *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def app(workspace):
    app = App()
    app.reload()
    return app


@pytest.fixture
def defaults(app):
    blocks = config_schema(app)["properties"].items()
    return {
        f"{name}.{key}": one["default"] for name, block in blocks for key, one in block.get("properties", {}).items()
    }


def test_the_table_of_settings_is_whole_and_has_the_real_defaults(defaults):
    rows = re.findall(r"(?m)^\| `(\w+\.\w+)` \| `(.*?)` \|", (ROOT / "docs/configuration.md").read_text())
    assert {key: json.loads(default) for key, default in rows} == defaults


@each_page
def test_each_setting_that_is_named_exists(page, defaults):
    blocks = "|".join({key.partition(".")[0] for key in defaults} - {"app"})
    named = set(re.findall(rf"`((?:{blocks})\.[a-z_]+)[`:]", page.read_text()))
    assert {key for key in named if not key.endswith((".json", ".md", ".py"))} <= defaults.keys()


@each_page
def test_each_command_line_has_real_commands_and_flags(page, app):
    for line in re.findall(r"(?m)(?:^|`|\| )luxe ([^`#\n|;&>]*)", page.read_text()):
        command, words = click.Group(commands=subcommands(app)), line.split()
        while isinstance(command, click.Group) and words and re.fullmatch("[a-z][a-z-]*", words[0]):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        command = default_command if command.name is None else command
        flags = {flag for option in command.get_params(click.Context(command, obj=app)) for flag in option.opts}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", re.sub(r"\".*?\"|'.*?'", "", line))) <= flags, line


@each_page
def test_each_link_leads_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], anchor


def test_the_api_reference_is_what_the_source_says():
    render = runpy.run_path(str(ROOT / "contrib/docs/reference.py"))["render"]
    assert (ROOT / "docs/reference.md").read_text() == render(), "run contrib/docs/reference.py"
