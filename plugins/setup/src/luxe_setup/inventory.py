"""`luxe plugin list`: what each plugin is and does, and what of it has no effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import click

from luxe_core import App, ConfigError, Json, Plugin, hooks, printable, suggest

Contributions = dict[str, list[str]]  # the names of a plugin's things, by their family


def describe_plugins(app: App) -> list[Json]:
    contributed, replaced = _contributions(app), _replaced_tools(app)
    declared = app.plugins.declared_hooks()
    described = []
    for name, plugin in sorted(app.plugins.found.items()):
        distribution = plugin.entry_point.dist if plugin.entry_point else None
        implemented = app.plugins.hooks_of(plugin)
        described.append(
            {
                "name": name,
                "version": distribution.version if distribution else "",
                "package": distribution.name if distribution else "",
                "status": _status(plugin),
                "error": plugin.error or None,
                "contributes": contributed[name],
                "replaced_tools": replaced[name],
                "hooks": implemented,
                "uncalled_hooks": [hook for hook in implemented if hook not in declared],
            }
        )
    return described


def _status(plugin: Plugin) -> str:
    if plugin.module:
        return "loaded"
    return "failed" if plugin.error else "disabled"


def _contributions(app: App) -> dict[str, Contributions]:
    """By the name of the plugin."""
    plugins = app.plugins
    families: dict[str, Mapping[str, Sequence[tuple[str, object]]]] = {
        "providers": plugins.claims(hooks.luxe_providers, app=app),
        "tools": plugins.claims(hooks.luxe_tools, app=app),
        "modes": plugins.claims(hooks.luxe_modes, app=app),
        "styles": plugins.claims(hooks.luxe_styles, app=app),
        "gates": plugins.claims(hooks.luxe_gates, app=app),
        "reviewers": plugins.claims(hooks.luxe_reviewers, app=app),
        "frontends": plugins.claims(hooks.luxe_frontends, app=app),
        "commands": plugins.claims(hooks.luxe_commands),
        "slash_commands": plugins.claims(hooks.luxe_slash_commands, app=app),
    }
    contributed: dict[str, Contributions] = defaultdict(dict)
    for family, claims in families.items():
        for name, rivals in claims.items():
            for owner, _ in rivals:
                contributed[owner].setdefault(family, []).append(name)
    for owner, kind in plugins.contributions(hooks.luxe_settings):
        if kind.block not in (blocks := contributed[owner].setdefault("settings", [])):
            blocks.append(kind.block)
    return contributed


def _replaced_tools(app: App) -> dict[str, dict[str, str]]:
    """For each plugin, its tools that are not used, each with the plugin whose tool is."""
    replaced: dict[str, dict[str, str]] = defaultdict(dict)
    for name, rivals in app.plugins.claims(hooks.luxe_tools, app=app).items():
        if len(rivals) == 1:
            continue
        try:
            used = app.tools[name]
        except ConfigError as clash:  # this list is where a person looks to mend that
            app.warn(str(clash))
            continue
        # A hook may make its tools anew at each call, so the one in use is known by the rule that chose it.
        alike = [owner for owner, tool in rivals if tool.replaces == used.replaces]
        winner = min(alike, key=lambda owner: owner in app.plugins.standard.tables)
        for owner, _ in rivals:
            if owner != winner:
                replaced[owner][name] = winner
    return replaced


def print_plugins(app: App, plugins: list[Json]) -> None:
    width = max((len(plugin["name"]) for plugin in plugins), default=0)
    for plugin in plugins:
        click.echo(printable(f"{plugin['name']:{width}}  {plugin['version']:10} {_summary(plugin)}"))
        for remark in _remarks(app, plugin):
            click.echo(printable(f"{'':{width}}  {'':10} {remark}"))


def _summary(plugin: Json) -> str:
    if plugin["status"] != "loaded":
        return f"FAILED: {plugin['error']}" if plugin["error"] else "disabled"
    families = [f"{family.replace('_', ' ')}: {', '.join(names)}" for family, names in plugin["contributes"].items()]
    return "; ".join(families) or "hooks: " + ", ".join(hook.removeprefix("luxe_") for hook in plugin["hooks"])


def _remarks(app: App, plugin: Json) -> Iterator[str]:
    for tool, winner in plugin["replaced_tools"].items():
        yield f"its {tool} is replaced by that of {winner}"
    for hook in plugin["uncalled_hooks"]:
        yield f"nothing calls {hook}: no loaded plugin declares it.{suggest(hook, app.plugins.declared_hooks())}"
