"""The git tool. The model names only commits and a path: every option is ours, so nothing is written or run."""

import os
import re

from luxe_core import Call, GitError, Read, ToolError, git

_MOST_BYTES = 2_000_000
# Without renames, a change shows only under its own name. Submodules stay closed by the core's settings.
_PATCH = ("--no-renames", "--no-relative")
_OPTIONS = {
    "status": ("--short", "--branch"),
    "log": ("--max-count=50", "--date=short", "--format=%h %ad %an: %s"),
    "diff": _PATCH,
    "show": (*_PATCH, "--diff-merges=first-parent", "--format=medium"),
    "blame": ("--date=short", "--no-ignore-revs-file"),
}


async def look_up(call: Call, command: str, rev: str, subject: str) -> str:
    """The output of one git command. `subject` is the path that the call was judged on."""
    path, root = call.path(subject), call.session.workspace.root
    if not path.is_relative_to(root):
        raise ToolError(f"{subject} is outside the repository. Give a path in it, or none.")
    name = str(path.relative_to(root))
    is_whole_repository = path == root
    only_this_path = [] if is_whole_repository else [f":(literal){name}"]
    if command == "status":
        return await _git_text(call, command, *_OPTIONS[command], "--", *only_this_path)

    rev, colon, _ = rev.partition(":")
    commits = await _commit_ids(call, rev)
    if command == "blame":
        if is_whole_repository:
            raise ToolError("blame needs a path.")
        start = [commits] if rev else []  # with no commit, uncommitted lines are shown too
        return await _git_text(call, command, *_OPTIONS[command], *start, "--", name)
    if command == "show" and colon:
        return await _git_text(call, "cat-file", "-p", f"{commits}:" if is_whole_repository else f"{commits}:{name}")

    arguments = [commits, "--", *only_this_path]
    hidden = [] if command == "log" else await _unreadable_changes(call, command, arguments, name)
    exclusions = [f":(exclude,literal){file}" for file in hidden]
    output = await _git_text(call, command, *_OPTIONS[command], *arguments, *exclusions)
    if hidden:
        output += f"\n[Not shown, since you may not read them: {', '.join(hidden)}]"
    return output


async def _commit_ids(call: Call, rev: str) -> str:
    """A commit or a range, as ids. Anything else, such as a blob's id, would show a file that nobody had judged."""
    match re.split(r"(\.\.\.?)", rev.strip(), maxsplit=1):
        case [first, dots, last]:
            return f"{await _commit_id(call, first)}{dots}{await _commit_id(call, last)}"
    return await _commit_id(call, rev.strip())


async def _commit_id(call: Call, name: str) -> str:
    name = name or "HEAD"
    try:
        return await _git_text(call, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except (GitError, ValueError):
        raise ToolError(f'There is no commit "{name}". rev takes a commit or A..B, and no options.') from None


async def _unreadable_changes(call: Call, command: str, arguments: list[str], already_judged: str) -> list[str]:
    """The files in a diff that the agent may not read."""
    no_message = ["--format="] if command == "show" else []
    listing = await _git_bytes(call, command, *_OPTIONS[command], *no_message, "--name-only", "-z", *arguments)

    def may_read(name: str) -> bool:
        as_named, behind_links = call.session.workspace.root / name, call.path(f"./{name}")
        return call.session.judge("read", [Read(as_named), Read(behind_links)]).decision == "allow"

    changed = dict.fromkeys(name for name in os.fsdecode(listing).split("\0") if name)
    return [name for name in changed if name != already_judged and not may_read(name)]


async def _git_bytes(call: Call, *arguments: str, limit: int | None = None) -> bytes:
    root = call.session.workspace.root  # named outright, since core.worktree could point anywhere
    return await git(root, *arguments, env={"GIT_WORK_TREE": str(root)}, limit=limit)


async def _git_text(call: Call, *arguments: str) -> str:
    output = await _git_bytes(call, *arguments, limit=_MOST_BYTES)
    text = output.decode(errors="replace").rstrip()
    return f"{text}\n[Cut short. Name a path.]" if len(output) == _MOST_BYTES else text
