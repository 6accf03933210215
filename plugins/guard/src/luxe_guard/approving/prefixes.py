"""The first words of a command, which the user can allow without allowing everything."""

import os
import re
from collections.abc import Sequence

from luxe_guard.approving.readers import GIT_READERS
from luxe_guard.shell.launchers import runs_what_it_is_given
from luxe_guard.shell.options import by_name

_WORD = re.compile(r"(?!.*://)[\w./@][\w./:@+=-]*")
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]*")
_SCRIPT_FILE = re.compile(r"[\w./][\w./-]*\.(py|sh|bash|[cm]?[jt]s|rb|pl|php|lua)")

# What these do depends wholly on their arguments: they run, send, overwrite or destroy whatever they are given.
_NO_PREFIX = frozenset(
    """
    . source eval alias export set declare typeset read printf test let enable hash pushd popd sed ed ex vi vim nvim
    emacs less man rg fd sort tar zip gdb lldb sqlite3 psql mysql redis-cli ssh scp sftp rsync nc ncat socat telnet curl
    wget open xdg-open tmux screen at crontab systemctl launchctl java rm rmdir mv cp ln dd tee install shred truncate
    unlink chmod chown chgrp kill pkill killall echo cat gsed patch yq uniq file tree date trash rimraf
    hyperfine nodemon entr watchexec concurrently nix nix-shell
    """.split()  # noqa: SIM905
)
# These are nothing without a subcommand. Each has the number of words that make a task, its own name included.
_DEPTHS = by_name(
    {
        "git npm pnpm yarn bun deno cargo go pip uv poetry pdm pipenv hatch pipx conda mamba bundle gem composer": 2,
        "make just task rake mix dotnet mvn mvnw gradle gradlew swift brew apt apt-get rustup pixi": 2,
        "docker podman docker-compose kubectl helm terraform tofu": 2,
        "gh glab aws gcloud az": 3,
    }
)
# One more word names the task after these.
_GROUPS = {
    *(f"{tool} {run}" for tool in ("npm", "pnpm", "yarn", "bun") for run in ("run", "run-script")),
    *("uv pip", "uv tool", "go mod", "go tool", "go run", "deno task", "docker compose", "podman compose"),
    *("git stash", "git remote", "git worktree", "docker container", "docker image", "docker volume"),
}
# A whole command follows these.
_RUNNERS = {
    *(f"{tool} run" for tool in ("uv", "poetry", "pdm", "pipenv", "hatch", "pipx", "pixi", "conda", "mamba")),
    *(f"{tool} {run}" for tool in ("npm", "pnpm", "yarn", "bun") for run in ("exec", "dlx", "x")),
    *("bundle exec", "npx", "pnpx", "bunx", "uvx"),
}
# A task with one of these words runs, or sets up to be run, whatever it is given.
_OPEN_ENDED = {
    *("exec", "eval", "api", "config", "alias", "node", "shell", "foreach"),
    *("bisect", "rebase", "submodule", "difftool", "mergetool", "filter-branch"),
}
_TAKE_PATHS = ("pytest", "mypy", "pyright", "pylint", "black", "eslint", "prettier", "jest", "mkdir", "touch")
_RUN_ANYTHING = ("docker", "podman", "docker-compose", "kubectl", "rustup", "deno")


def pattern_for(argv: Sequence[str]) -> str | None:
    """A rule for commands like this one, such as `npm run test *`. None if any would allow too much."""
    prefix = _prefix(argv)
    is_all_names = all(word == "-m" or _WORD.fullmatch(word) for word in prefix)  # no flags, wildcards or spaces
    return f"{' '.join(prefix)} *" if prefix and is_all_names else None


def _prefix(argv: Sequence[str]) -> Sequence[str]:
    if not argv:
        return ()
    name = re.sub(r"(?<=[a-z])[\d.]+$", "", os.path.basename(argv[0]).lower())
    words = [name, *argv[1:]]
    for length in (1, 2):
        if " ".join(words[:length]) in _RUNNERS:
            inner = _prefix(argv[length:])
            return [*argv[:length], *inner] if inner else ()
    if name == "git" and GIT_READERS.intersection(words[1:2]):
        return ()  # these ask only when a flag would make them write or run something
    if name in _DEPTHS:
        return argv[: _task_length(words)]
    if name == "python" and words[1:2] == ["-m"]:
        inner = () if words[2:3] in (["timeit"], ["pdb"], ["code"], ["runpy"], ["cProfile"]) else _prefix(argv[2:])
        return [*argv[:2], *inner] if inner else ()
    if _NO_PREFIX & {name, os.path.basename(argv[0])}:
        return ()
    if runs_what_it_is_given(name):
        is_interpreter = name in ("python", "node", "bash", "sh", "ruby", "perl", "php", "tsx", "lua")
        return argv[:2] if is_interpreter and words[1:] and _SCRIPT_FILE.fullmatch(words[1]) else ()
    if _OPEN_ENDED.intersection(words[1:2]):
        return ()
    has_subcommand = words[1:] and _SUBCOMMAND.fullmatch(words[1]) and name not in _TAKE_PATHS
    return argv[: 2 if has_subcommand else 1]


def _task_length(words: Sequence[str]) -> int:
    """How many words name the task, or 0 if they name none that is bounded."""
    length = _DEPTHS[words[0]] + (" ".join(words[:2]) in _GROUPS)
    task = words[1:length]
    is_open_ended = _OPEN_ENDED.intersection(task) or (words[0] in _RUN_ANYTHING and "run" in task)
    return 0 if len(words) < length or is_open_ended or any(word.startswith("-") for word in task) else length
