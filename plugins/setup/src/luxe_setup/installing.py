"""Installing into Luxe's own environment, in the way that its installer keeps through an upgrade."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import Distribution, entry_points
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import url2pathname

import click
import tomli_w

from luxe_core import App, ConfigError, Json, LuxeError, suggest, write_file

_ENVIRONMENT = Path(sys.prefix)
_UV_RECEIPT = _ENVIRONMENT / "uv-receipt.toml"


def _canonical(name: str) -> str:
    """A package's name as installers compare it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _packages() -> dict[str, Distribution]:
    """The distributions that hold plugins, other than Luxe itself."""
    importlib.invalidate_caches()
    entries = (entry for group in ("luxe.plugins", "luxe.guards") for entry in entry_points(group=group))
    return {_canonical(entry.dist.name): entry.dist for entry in entries if entry.dist and entry.dist.name != "luxe"}


def _run_installer(action: str, *arguments: str) -> None:
    """`action` is "install" or "uninstall"."""
    env = dict(os.environ)
    if (_ENVIRONMENT / "pipx_metadata.json").exists() and shutil.which("pipx"):
        env["PIPX_HOME"] = str(_ENVIRONMENT.parent.parent)
        argv = ["pipx", {"install": "inject", "uninstall": "uninject"}[action], _ENVIRONMENT.name, *arguments]
    elif find_spec("pip"):
        unasked = ["--yes"] if action == "uninstall" else []
        argv = [sys.executable, "-m", "pip", action, *unasked, *arguments]
    elif shutil.which("uv"):
        argv = ["uv", "pip", action, "--python", sys.executable, *arguments]
    else:
        raise LuxeError(f"Neither pip nor uv is here to change {_ENVIRONMENT}. Install one of them.")
    if code := subprocess.run(argv, env=env, check=False).returncode:
        raise LuxeError(f"`{' '.join(argv)}` failed with exit code {code}.")


def _requirement(name: str, package: Distribution) -> Json:
    """Where a package came from (PEP 610), as uv's receipt spells it."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    if "vcs_info" in origin:
        query = {"subdirectory": origin.get("subdirectory"), "rev": origin["vcs_info"].get("requested_revision")}
        given = urlencode({key: value for key, value in query.items() if value})
        return {"name": name, "git": f"{url}?{given}" if given else url}
    if url.startswith("file:"):
        path = url2pathname(urlsplit(url).path)
        if "archive_info" in origin:
            return {"name": name, "path": path}
        return {"name": name, "editable" if origin["dir_info"].get("editable") else "directory": path}
    return {"name": name, "url": url} if url else {"name": name}


def _tell_uv(removed: str = "") -> None:
    """`uv tool upgrade` keeps only what the receipt lists, and uv cannot add to that without reinstalling Luxe."""
    if _UV_RECEIPT.exists():
        receipt, packages = tomllib.loads(_UV_RECEIPT.read_text("utf-8")), _packages()
        others = [one for one in receipt["tool"]["requirements"] if one["name"] not in (*packages, removed)]
        receipt["tool"]["requirements"] = others + [_requirement(*package) for package in packages.items()]
        write_file(_UV_RECEIPT, tomli_w.dumps(receipt))


def install_plugin(source: str, editable: bool) -> None:
    if os.path.exists(source):
        source = os.path.abspath(source)  # or the installer would look a bare folder name up on the index
    elif source.startswith("-") or _canonical(re.split(r"[^\w.-]", source)[0]) == "luxe":
        raise ConfigError(f'"{source}" is not a plugin. Give a folder, a wheel, a git URL or a package name.')
    before = _packages()
    _run_installer("install", *(["--editable", source] if editable else [source]))
    _tell_uv()
    added = _packages().keys() - before.keys()
    click.echo(f"Installed {', '.join(added)}." if added else "Done. No new plugin appeared; see `luxe plugin list`.")


def remove_plugin(app: App, name: str) -> None:
    plugin, packages = app.plugins.found.get(name), _packages()
    distribution = plugin.entry_point.dist if plugin and plugin.entry_point else None
    package = _canonical(distribution.name if distribution else name)
    if package not in packages:
        if plugin:
            raise ConfigError(
                f'{name} comes with Luxe. Turn it off in config.json: "plugins": {{"disabled": ["{name}"]}}'
            )
        raise ConfigError(f'No plugin "{name}" is installed.{suggest(name, packages)}')
    _run_installer("uninstall", package)
    _tell_uv(removed=package)
    click.echo(f"Removed {package}.")
