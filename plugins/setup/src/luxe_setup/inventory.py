"""What each plugin is and does."""

from collections import defaultdict

import click

from luxe_core import App, Json, hooks, printable

_NAMED = ("providers", "tools", "modes", "styles", "gates", "reviewers", "frontends", "commands", "slash_commands")


def describe_plugins(app: App) -> list[Json]:
    contributed: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for family in _NAMED:
        for owner, item in app.plugins.contributions(getattr(hooks, f"luxe_{family}"), app=app):
            contributed[owner][family].append(item.name)
    for owner, kind in app.plugins.contributions(hooks.luxe_settings):
        contributed[owner]["settings"].append(kind.block)
    described = []
    for name, plugin in sorted(app.plugins.found.items()):
        distribution = plugin.entry_point.dist if plugin.entry_point else None
        described.append(
            {
                "name": name,
                "version": distribution.version if distribution else "",
                "package": distribution.name if distribution else "",
                "status": "loaded" if plugin.module else "failed" if plugin.error else "disabled",
                "error": plugin.error or None,
                "contributes": contributed[name],
                "hooks": app.plugins.hooks_of(plugin),
            }
        )
    return described


def print_plugins(plugins: list[Json]) -> None:
    width = max((len(plugin["name"]) for plugin in plugins), default=0)
    for plugin in plugins:
        families = [
            f"{family.replace('_', ' ')}: {', '.join(names)}" for family, names in plugin["contributes"].items()
        ]
        does = "; ".join(families) or "hooks: " + ", ".join(hook.removeprefix("luxe_") for hook in plugin["hooks"])
        state = {"loaded": does, "failed": f"FAILED: {plugin['error']}", "disabled": "disabled"}[plugin["status"]]
        click.echo(printable(f"{plugin['name']:{width}}  {plugin['version']:10} {state}"))
