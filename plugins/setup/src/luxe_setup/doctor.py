"""`luxe doctor`: each section prints what it finds, and says whether all is well."""

import json
import os
import platform
import time
from importlib.metadata import version
from typing import Literal

import click

from luxe_core import (
    App,
    Finding,
    LuxeError,
    UserMessage,
    explain,
    git,
    hooks,
    one_line,
    printable,
    unstructure,
)

from .live_sandbox import try_writing
from .schema import all_settings

_NO_RETRIES = {"network.retries": 0}
_MARKS = {"ok": "ok  ", "note": "    ", "skip": "SKIP", "fail": "FAIL"}
_LINE_CHARS = 600


def _say(app: App, text: str, status: Literal["ok", "note", "fail"] = "note") -> bool:
    """Print a line, marked as good, as bad or not at all. Returns False if it is bad."""
    click.echo(f"  {_MARKS[status]} {printable(app.mask(text))}")
    return status != "fail"


async def _installation(app: App) -> bool:
    _say(app, f"Luxe {version('luxe')}, Python {platform.python_version()}, {platform.platform(terse=True)}")
    _say(app, f"workspace {app.workspace}")
    _say(app, f"state {app.state_dir}")
    return _say(app, (await git(app.workspace, "version")).decode().strip(), "ok")


async def _configuration(app: App) -> bool:
    for kind, field in all_settings(app):
        key, value = f"{kind.block}.{field.name}", getattr(app.settings(kind), field.name)
        source = app.config.sources.get(key, "default")
        if value != getattr(app.config.get(kind), field.name):
            source = "a flag"
        _say(app, f"{key} = {json.dumps(unstructure(value), ensure_ascii=False)}  ({source})")
    for name in sorted(name for name in os.environ if name.startswith("LUXE_")):
        _say(app, f"{name} = {os.environ[name]}  (environment)")
    for key in app.trust.pending:
        _say(app, f"ignored in this project until you run `luxe trust`: {key}")
    return True


async def _keys(app: App) -> bool:
    endpoints = app.models.endpoints.items()
    keys = {name: endpoint.api_key for name, endpoint in endpoints if endpoint.api_key and app.models.has_key(endpoint)}
    for name, key in keys.items():
        _say(app, f"{name}: from {_source_of(app, key)}", "ok")
    if not keys:
        _say(app, "none found; a local server needs none")
    return True


def _source_of(app: App, key: str) -> str:
    """Where a key comes from, without the key."""
    if key.startswith("$"):
        return key
    return "a command" if key.startswith("!") else str(app.models.path)


async def _model(app: App) -> bool:
    started = time.monotonic()
    async with await app.open_session(tools=(), settings=_NO_RETRIES) as session:
        await session.complete([UserMessage("Reply with the word OK.")])
        window = f"{session.model.window:,} tokens" + ("" if session.model.context_window else ", assumed")
        seconds = time.monotonic() - started
        return _say(app, f"{session.model.name} answered in {seconds:.1f} s (window: {window})", "ok")


async def _sandbox(app: App) -> bool:
    well = True
    async for check in try_writing(app):
        well &= _say(app, check.detail, "ok" if check.passed else "fail")
    return well


async def _plugins(app: App) -> bool:
    plugins = sorted(app.plugins.found.values(), key=lambda plugin: -plugin.seconds)
    loaded = [plugin for plugin in plugins if plugin.module]
    _say(app, f"{len(loaded)} loaded in {sum(plugin.seconds for plugin in loaded) * 1000:.0f} ms", "ok")
    for plugin in loaded:
        _say(app, f"{plugin.seconds * 1000:5.1f} ms  {plugin.name}")
    failed = [plugin for plugin in plugins if plugin.error]
    for plugin in failed:
        _say(app, f"{plugin.name}: {plugin.error}", "fail")
    return not failed


_SECTIONS = {
    "Installation": _installation,
    "Configuration": _configuration,
    "Plugins": _plugins,
    "Keys": _keys,
    "Sandbox": _sandbox,
    "Model": _model,
}


def _print_findings(app: App) -> bool:
    """The sections that plugins add."""
    sections: dict[str, list[Finding]] = {}
    for _, finding in app.plugins.contributions(hooks.luxe_doctor, app=app):
        sections.setdefault(finding.section, []).append(finding)
    for title, findings in sections.items():
        click.echo(one_line(title))
        for finding in findings:
            click.echo(f"  {_MARKS[finding.status]} {one_line(app.mask(finding.text), _LINE_CHARS)}")
    return all(finding.status != "fail" for findings in sections.values() for finding in findings)


async def examine(app: App) -> bool:
    """Print every section. Returns whether all is well."""
    well = True
    for title, section in _SECTIONS.items():
        click.echo(title)
        try:
            well &= await section(app)
        except (LuxeError, OSError) as error:
            well &= _say(app, explain(error), "fail")
    return _print_findings(app) and well
