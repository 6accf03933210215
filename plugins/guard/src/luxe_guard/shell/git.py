"""Reads git's command line: global options, inline settings and aliases."""

import os
import shlex
import subprocess
from collections.abc import Iterator

from luxe_guard.shell.marks import UNKNOWN
from luxe_guard.shell.model import Command, Script
from luxe_guard.shell.options import parse_options

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
# The subcommands that write in the folder where they run.
CHANGING = "add am apply checkout cherry-pick clean commit fetch gc merge mv pull rebase reset restore revert rm switch"
# An alias cannot hide a built-in command, so these need no look-up.
_BUILT_IN = f"{CHANGING} blame branch clone config diff grep init log ls-files push rev-parse show stash status tag"


def launches(command: Command) -> Iterator[Command | Script]:
    """The same call without its global options or alias, or else the command that its subcommand runs."""
    options = command.options(_GLOBAL_VALUED, mixed=False)
    if not options.operands:
        return
    name, *args = options.operands
    moved = command.within(*options.values("-C"), *options.values("--work-tree"))
    alias = "" if name in _BUILT_IN.split() else _alias(command, moved.cwd, name)
    if alias.startswith("!"):
        yield Script(f'{alias[1:]} "$@"', moved, ["git", *args])
    elif alias:
        inline = [word for pair in settings(command).items() for word in ("-c", "=".join(pair))]
        yield Script(f'git {shlex.join(inline)} {alias} "$@"', moved, ["git", *args])
    elif options.flags:
        yield moved.running(["git", name, *args])
    elif name == "submodule" and "foreach" in args:
        inner = parse_options(args[args.index("foreach") + 1 :], mixed=False)
        yield Script(" ".join(inner.operands), moved)
    elif name == "bisect" and len(args) > 1 and args[0] == "run":
        yield moved.running(args[1:])


def settings(command: Command) -> dict[str, str]:
    """The configuration given on the command line or through the environment."""
    options, env = command.options(_GLOBAL_VALUED, mixed=False), command.env
    pairs = [
        (key, env.get(variable.replace("KEY", "VALUE"), ""))
        for variable, key in env.items()
        if variable.startswith("GIT_CONFIG_KEY_")
    ]
    for setting in options.values("-c"):
        key, _, value = setting.partition("=")
        pairs.append((key, value))
    for setting in options.values("--config-env"):
        key, _, variable = setting.partition("=")
        pairs.append((key, env.get(variable, UNKNOWN)))
    return {key.lower(): value for key, value in pairs}


def _alias(command: Command, cwd: str, name: str) -> str:
    key = f"alias.{name.lower()}"
    if inline := settings(command).get(key):
        return inline
    folder = cwd if os.path.isdir(cwd) else "/"
    lookup = ["git", "-C", folder, "config", "--get", key]
    stored = subprocess.run(lookup, capture_output=True, text=True, errors="replace", timeout=10)
    return stored.stdout.strip()
