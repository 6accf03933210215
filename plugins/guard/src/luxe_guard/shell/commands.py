"""Follows one expanded command into whatever it starts, recording each step."""

import glob
import os
import re
from collections.abc import Callable

from attrs import define, evolve, field
from tree_sitter import Node

from luxe_guard.shell.builtins import BUILTINS
from luxe_guard.shell.disk import Disk, spellings
from luxe_guard.shell.files import overwrites, uses
from luxe_guard.shell.launchers import launches
from luxe_guard.shell.marks import DOWNLOADED, STORED, UNSET
from luxe_guard.shell.model import Command, Script, Touch, Use
from luxe_guard.shell.output import printed
from luxe_guard.shell.scopes import Ends, Scope
from luxe_guard.shell.syntax import UnreadableError, parse

_MAX_COMMANDS = 10_000
_MAX_DEPTH = 24
# What these run can change the folder and variables of the shell that runs them.
_SAME_SHELL = {"builtin", "command", "time"}
# Users think of these as the command that they run, and write their rules for that.
_TRANSPARENT = {*_SAME_SHELL, "bash", "env", "exec", "git", "nice", "nohup", "sh", "timeout", "xargs"}
_IN_A_SYSTEM_FOLDER = re.compile(r"/(usr|s?bin|opt|\W)")
_FOLLOWS_LINKS = {Use.READ, Use.WRITE, Use.MAKE_FOLDER}


@define
class Streams:
    """A statement's input, and the output that it has given so far."""

    stdin: str = ""
    stdout: list[str] = field(factory=list)
    loading: bool = False  # the output goes into the environment, and so is never shown


class Trace:
    """Every command that a script may run, and every path that those are known to touch."""

    def __init__(self, walk: Callable[[Node, Scope, Streams], Ends]) -> None:
        self.commands: list[Command] = []
        self._incidental_ids: set[int] = set()
        self.touches: list[Touch] = []
        self.disk = Disk()
        self._walk = walk
        self._depth = 0

    def is_incidental(self, command: Command) -> bool:
        """Whether another command stands for it: `env` in `env ls`, or `pytest` in `uv run pytest`."""
        return id(command) in self._incidental_ids

    def run(self, command: Command, scope: Scope, streams: Streams) -> Ends:
        if len(self.commands) >= _MAX_COMMANDS:
            raise UnreadableError(f"it runs more than {_MAX_COMMANDS:,} commands")
        self.commands.append(command)
        for use, word in uses(command, self.disk):
            if use is not Use.READ or not streams.loading:
                self.touch(use, command.cwd, word, overwrites=overwrites(command, word))
        if command.name == "eval":
            return self._source(" ".join(command.args), command, scope, streams)
        if command.name in ("source", ".") and command.args:
            code = self.disk.read(command.cwd, command.args[0], command.stdin)
            return self._source(code, command, scope, streams)
        ends = self._launch(command, scope, streams)
        builtin = BUILTINS.get(command.name)
        return builtin(command, scope, self.disk) if builtin else ends

    def _launch(self, command: Command, scope: Scope, streams: Streams) -> Ends:
        """Follow what a command starts. If that is nothing, the output is its own."""
        ends = Ends.either(scope)
        known_before = len(self.commands)
        for inner in [*launches(command, self.disk), *_matching_programs(command)]:
            if isinstance(inner, Script):
                self._spawn(inner, scope, streams)
            elif command.name in _SAME_SHELL:
                ends = self.run(inner, scope, streams)
            else:
                self.run(inner, scope, streams)
                if command.name not in (*_TRANSPARENT, "find"):
                    self._incidental_ids.add(id(inner))
        started_nothing = len(self.commands) == known_before
        if started_nothing or command.name == "find":
            streams.stdout.append(printed(command, self.disk))
        elif command.name in _TRANSPARENT:
            self._incidental_ids.add(id(command))
        return ends

    def touch(self, use: Use, cwd: str, word: str, *, overwrites: bool = False) -> None:
        """Record a use of each path that a word names."""
        for spelled in spellings(cwd, word):
            path = self.disk.resolve(spelled, follow=use in _FOLLOWS_LINKS)
            self.touches.append(Touch(use, spelled, path, overwrites))
            while use is Use.MAKE_FOLDER and not self.disk.is_folder(path):
                self.disk.folders.add(path)
                path = os.path.dirname(path)

    def nested(self, script: Node, scope: Scope, streams: Streams) -> Ends:
        """Follow a function's body, or a script inside the script."""
        if self._depth >= _MAX_DEPTH:
            raise UnreadableError("it calls itself, or nests scripts too deeply")
        self._depth += 1
        ends = self._walk(script, scope, streams)
        self._depth -= 1
        return ends

    def _spawn(self, script: Script, scope: Scope, streams: Streams) -> None:
        parent = script.parent
        # A trap's handler is the one such script that runs in the shell that names it.
        if parent.name != "trap":
            scope = Scope(parent.cwd, sourced=scope.sourced).set("0", script.argv[0])
            scope = scope.with_arguments(*script.argv[1:])
        self._source(script.text, parent, scope.export(parent.env), streams)

    def _source(self, code: str, parent: Command, scope: Scope, streams: Streams) -> Ends:
        if DOWNLOADED in code:
            self.commands.append(parent.running([DOWNLOADED]))
            return Ends.either(scope)
        if STORED in code:
            scope = evolve(scope, sourced=True)
        if not code.strip(STORED):
            return Ends.either(scope)
        return self.nested(parse(code), scope, evolve(streams, stdin=parent.stdin))


def command_from(words: list[str], scope: Scope, env: dict[str, str], stdin: str) -> Command | None:
    """The command that these words make, if any are left once unset variables have become empty."""
    argv = [word.replace(UNSET, "") for word in words if word == "" or word.strip(UNSET)]
    if not argv:
        return None
    uses_unset_variable = any(UNSET in word for word in words)
    return Command(argv, scope.cwd, {**scope.environment(), **env}, stdin, uses_unset_variable)


def _matching_programs(command: Command) -> list[Command]:
    """`/usr/bin/gi?` is git."""
    program = command.argv[0]
    if not (glob.has_magic(command.name) and _IN_A_SYSTEM_FOLDER.match(program)):
        return []
    _, *matches = spellings(command.cwd, program)
    return [command.running([path, *command.args]) for path in matches if not glob.has_magic(path)]
