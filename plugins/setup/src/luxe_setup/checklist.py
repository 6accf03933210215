"""`luxe init`: the optional tools, and the project's gate."""

import shlex

import attrs
import click

from luxe_core import App, confirm, one_line, read_json, write_json
from luxe_core.runners import TestRunner


def _first_sentence(description: str) -> str:
    """The rest is about arguments, which only the model needs."""
    return one_line(description.partition(". ")[0].removesuffix(".") + ".", 100)


def choose_tools(app: App, defaults: bool) -> None:
    """Ask about each tool that can work here. Names of others stay in the list as they are."""
    config = read_json(app.config.user_file)
    block = config.get("tools") or {}
    disabled = [name.lower() for name in block.get("disabled", ())]
    for name, tool in app.tools.items():
        if not tool.essential and not defaults:
            keep = confirm(f"Enable {name}? {_first_sentence(tool.description)}", default=name not in disabled)
            disabled = [other for other in disabled if other != name] + [name] * (not keep)
    write_json(app.config.user_file, {**config, "tools": {**block, "disabled": disabled}})
    click.echo(f"Wrote {app.config.user_file}. Disabled tools: {', '.join(disabled) or 'none'}.")


def offer_gate(app: App, defaults: bool) -> None:
    has_gate = any(kind.block == "gate" and "commands" in attrs.fields_dict(kind) for kind in app.config.classes)
    config = read_json(app.config.project_file)
    gate = config.get("gate") or {}
    commands = [argv for runner in app.services(TestRunner) if (argv := runner.command(app.workspace))]
    if not has_gate or gate.get("commands"):
        return
    if not commands:
        example = '{"gate": {"commands": [["make", "test"]]}}'
        click.echo(f"Found no tests for `luxe loop` to run. Name a command in {app.config.project_file}: {example}")
        return
    shown = " and ".join(f"`{shlex.join(argv)}`" for argv in commands)
    if defaults or confirm(f"Accept a phase of `luxe loop` only when {shown} passes?", default=True):
        write_json(app.config.project_file, {**config, "gate": {**gate, "commands": commands}})
        app.trust.grant({"gate.commands": commands})
        click.echo(f"Wrote the gate {shown} to {app.config.project_file}, and trusted it.")
