"""Claude Code's permission rules, such as `Bash(git push:*)`, as the patterns that Luxe's guard matches."""

import glob
import os
import posixpath
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from luxe_core import CallPattern, ToolRule

_EDITING = ("edit", "write", "apply_patch")
# Claude Code's tools, past and present, with those of Luxe that do the same work.
_TOOLS = {
    "Bash": ("bash", "job", "test"),
    "BashOutput": ("job",),
    "KillBash": ("job",),
    "KillShell": ("job",),
    "Read": ("read",),
    "LS": ("read",),
    "NotebookRead": ("read",),
    "Grep": ("grep",),
    "Glob": ("glob",),
    "Edit": _EDITING,
    "MultiEdit": ("edit", "apply_patch"),
    "Write": ("write", "apply_patch"),
    "WebFetch": ("web_fetch", "screenshot"),
    "WebSearch": ("web_search",),
    "Agent": ("subagent",),
    "Task": ("subagent",),
    "TodoWrite": ("todo",),
    "AskUserQuestion": ("question",),
}
_OTHER_WAYS = ("Skill",)  # the agent does this with no tool of its own: it reads the skill's file
_READS_PATHS = ("Read", "Grep", "Glob", "LS", "NotebookRead")
_CHANGES_PATHS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_RULE = re.compile(r"(?s)\s*([\w*.-]+)\s*(?:\((.*)\))?\s*")
_PARAMETER = re.compile(
    r"(run_in_background|dangerouslyDisableSandbox|timeout|command|file_path|path|model|isolation)\s*:"
)
_JOINS_COMMANDS = re.compile(r"[|;&<>`]|\$\(|^\w+=")
_NOTHING = ToolRule((), ())


class Anchors(NamedTuple):
    """Where a rule's paths start."""

    workspace: Path
    folder: str = "."  # for a relative path, below the workspace
    source: Path | None = None  # for a path with one leading slash, if that is not `folder`


def read_rule(rule: str, anchors: Anchors, *, restricts: bool) -> ToolRule:
    parts = _RULE.fullmatch(rule.removesuffix(":*"))  # people write `Bash:*` for the whole tool
    if not parts:
        return _NOTHING
    name, detail = parts[1], (parts[2] or "").strip()
    name = next((known for known in _TOOLS if known.lower() == name.lower()), name)
    if name.startswith("mcp__"):
        return ToolRule(("mcp",), (CallPattern("tools", _mcp_target(name)),))
    if detail in ("", "*"):
        return _whole_tools(name, restricts)
    is_command_prefix = name == "Bash" and detail in ("timeout:*", "command:*")  # programs too have these names
    is_for_parameter = _PARAMETER.match(detail) and not is_command_prefix
    calls = () if is_for_parameter else _some_calls(name, detail, anchors, restricts)
    return ToolRule(_TOOLS.get(name, ()), tuple(dict.fromkeys(calls)))


def is_for_absent_tool(rule: str) -> bool:
    """Whether it is about something that the agent cannot do here, so that nothing is lost with it."""
    parts = _RULE.fullmatch(rule)
    return parts is not None and parts[1].lower() not in [name.lower() for name in (*_TOOLS, *_OTHER_WAYS)]


def script_pattern(rule: str) -> str | None:
    """A glob for a whole script, if the rule is one like `Bash(curl * | sh)`, which no single command can match."""
    parts = _RULE.fullmatch(rule)
    if not parts or parts[1].lower() != "bash" or not _JOINS_COMMANDS.search(parts[2] or ""):
        return None
    return f"*{_only_stars(squeezed(parts[2].removesuffix(':*').removesuffix(' *')))}*"


def squeezed(script: str) -> str:
    """A script without the spaces that make no difference."""
    return re.sub(r" ?([|;&<>]) ?", r"\1", " ".join(script.split()))


def _whole_tools(name: str, restricts: bool) -> ToolRule:
    """A rule that is only a tool's name, or a pattern for names."""
    if "*" in name and not restricts:
        return _NOTHING
    names = [known for known in _TOOLS if fnmatchcase(known, name)]
    tools = tuple(dict.fromkeys(tool for known in names for tool in _TOOLS[known]))
    calls = [CallPattern("tools", tool) for tool in tools]
    if "Bash" in names:
        calls.append(CallPattern("bash", "*"))  # other tools run commands too
    if name == "*":
        calls = [CallPattern("tools", "*")]
    return ToolRule(tools, tuple(calls), is_whole=bool(tools))


def _mcp_target(name: str) -> str:
    server, _, tool = name.removeprefix("mcp__").partition("__")
    # Claude Code writes an underscore for any character that a tool's name may not have, such as a dot.
    return "mcp:" + f"{server}/{tool or '*'}".replace("_", "[_. :]")


def _some_calls(name: str, detail: str, anchors: Anchors, restricts: bool) -> list[CallPattern]:
    """The calls that a rule `NAME(DETAIL)` picks out."""
    if name == "Bash":
        return [CallPattern("bash", pattern) for pattern in _commands(detail, restricts)]
    if name in _READS_PATHS:
        return [CallPattern("read", pattern) for pattern in _paths(detail, anchors, restricts)]
    if name in _CHANGES_PATHS:
        return [CallPattern("edit", pattern) for pattern in _paths(detail, anchors, restricts)]
    if name == "WebFetch" and detail.startswith("domain:"):
        return [CallPattern("fetch", detail.removeprefix("domain:").strip().rstrip(".").lower())]
    if name in ("Agent", "Task"):
        return [CallPattern("tools", f"subagent:{_only_stars(agent.strip().lower())}") for agent in detail.split(",")]
    return []


def _commands(detail: str, restricts: bool) -> list[str]:
    """The globs for the commands that `Bash(DETAIL)` means."""
    prefix = detail.removesuffix(":*").rstrip()
    if prefix == detail:
        spellings = [detail]
    elif not prefix[-1:].isalnum():  # it stops inside a word, as in `curl https://example.com/:*`
        spellings = [f"{prefix}*"]
    else:
        spellings = [f"{prefix} *", f"{prefix}:*"]  # the second is for `npm run deploy:prod`
    # The guard sees a command's words as the shell would give them.
    spellings = [_unquoted(spelling) for spelling in spellings]
    if restricts:
        home = str(Path.home())
        spellings += [re.sub(r"(?<=\s)(~|\$HOME|\$\{HOME\})", lambda _: home, spelling) for spelling in spellings]
    return [_only_stars(spelling) for spelling in spellings]


def _unquoted(command: str) -> str:
    try:
        return " ".join(shlex.split(re.sub(r"\\([()])", r"\1", command)))
    except ValueError:  # a prefix may end inside a quote
        return re.sub(r"""["']""", "", command)


def _only_stars(pattern: str) -> str:
    """A glob in which nothing but `*` is special."""
    return "*".join(map(glob.escape, pattern.split("*")))


def _paths(detail: str, anchors: Anchors, restricts: bool) -> list[str]:
    """The globs for the paths that a rule such as `Read(DETAIL)` means."""
    pattern = re.sub(r"\\(.)", lambda escape: glob.escape(escape[1]), detail)
    if pattern.startswith("!"):
        return []
    if pattern.startswith("/") and not pattern.startswith("//") and anchors.source:
        pattern = f"/{glob.escape(str(anchors.source))}{pattern}"
    if pattern.startswith(("//", "~")):
        absolute = os.path.expanduser(pattern.removeprefix("/"))
        inside = absolute.removeprefix(f"{anchors.workspace}/")
        return [absolute] if inside == absolute else [absolute, f"./{inside}"]  # the second holds in working copies

    is_one_name = "/" not in pattern.removesuffix("/**").removesuffix("/")
    at_any_depth = is_one_name and (restricts or "/" not in pattern)
    # The guard follows a link that a pattern names, but only where no wildcard comes before it.
    spellings = [pattern, f"**/{pattern}"] if at_any_depth else [pattern.lstrip("/")]
    if restricts and pattern.startswith("**/"):
        spellings.append(pattern.removeprefix("**/"))
    return ["./" + posixpath.normpath(f"{glob.escape(anchors.folder)}/{below}") for below in spellings]
