"""`luxe plugin new`: a package made from the templates beside this module."""

import keyword
import re
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

import tomli_w

from luxe_core import API_VERSION, App, ConfigError, Json, write_file


def _manifest(name: str, package: str, kind: str) -> Json:
    # No dependency on Luxe: it is on no index, so an installer would fetch whatever a stranger put under its name.
    return {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {
            "name": name,
            "version": "0.1.0",
            "description": f"A {kind} for Luxe",
            "requires-python": ">=3.11",
            "entry-points": {"luxe.plugins": {name: package}},
        },
        "tool": {
            "hatch": {"build": {"targets": {"wheel": {"packages": [f"src/{package}"]}}}},
            "pytest": {"ini_options": {"pythonpath": ["src"]}},
        },
    }


def write_plugin(app: App, parent: Path, name: str, kind: str) -> None:
    package, folder = name.lower().replace("-", "_"), parent / name
    if not re.fullmatch(r"[A-Za-z]([\w-]{0,58}[A-Za-z\d])?", name, re.ASCII):
        raise ConfigError(f'"{name}" cannot name a plugin. Use letters, digits and dashes, as in acme-tool.')
    taken = {*keyword.kwlist, *sys.stdlib_module_names, "luxe", *app.tools}
    if package in taken or name in app.plugins.found:
        raise ConfigError(f'The name "{name}" is taken by Python or an installed plugin. Try acme-{name}.')
    if folder.exists():
        raise ConfigError(f"{folder} already exists. Choose another name, or move it.")

    def fill(template: str) -> str:
        text = files(__package__).joinpath("templates", f"{template}.tmpl").read_text("utf-8")
        return Template(text).substitute(name=name.lower(), folder=name, package=package, kind=kind, api=API_VERSION)

    contents = {
        "pyproject.toml": tomli_w.dumps(_manifest(name, package, kind)),
        "README.md": fill("README.md"),
        f"src/{package}/__init__.py": fill(f"{kind}.py"),
        f"src/{package}/py.typed": "",
        f"tests/test_{package}.py": fill(f"{kind}_test.py"),
    }
    for path, text in contents.items():
        write_file(folder / path, text)
