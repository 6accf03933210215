"""The language servers that Luxe knows, and those that the user describes."""

import re
import shlex
from pathlib import Path
from typing import Any, ClassVar

from attrs import Factory, evolve, frozen

from luxe_core import Json, matches_glob, structure


@frozen
class Kind:
    """A language server, wherever it is installed."""

    name: str
    command: tuple[str, ...]
    patterns: tuple[str, ...]  # the files that it checks
    # Names that mark a project's top folder. The nearest folder with one of the first group wins, and so on.
    roots: tuple[tuple[str, ...], ...] = ()
    project_files: tuple[str, ...] = ()  # other files whose changes it must hear of
    language: str = ""  # the protocol's name for its files' language, if their ending does not tell
    env: dict[str, str] = Factory(dict)
    initialization_options: Json = Factory(dict)
    settings: Json = Factory(dict)
    is_configured: bool = False

    def covers(self, name: str) -> bool:
        """Whether it checks a file, which is named relative to the workspace."""
        return any(matches_glob(name, pattern, in_any_folder=True) for pattern in self.patterns)


VIRTUAL_ENVIRONMENTS = (".venv", "venv")
_PYTHON = ("*.py", "*.pyi")
_PYTHON_PACKAGE = ("pyproject.toml", "setup.py", "setup.cfg")
_SCRIPTS = ("*.ts", "*.tsx", "*.mts", "*.cts", "*.js", "*.jsx", "*.mjs", "*.cjs")
_SCRIPT_ROOTS = (("node_modules/typescript",),)  # one server follows every tsconfig.json below
# With these off, rust-analyzer compiles nothing, runs no code that the agent wrote, and never locks `target/`.
_RUST_WITHOUT_BUILDS = {
    "checkOnSave": False,
    "cachePriming": {"enable": False},
    "cargo": {"buildScripts": {"enable": False}},
    "procMacro": {"enable": False},
}

# Of those that cover a file, the first that is installed is used. None of them may download anything.
KNOWN = (
    Kind(
        "ty",
        ("ty", "server"),
        _PYTHON,
        roots=(("ty.toml", *VIRTUAL_ENVIRONMENTS), _PYTHON_PACKAGE),
        project_files=("ty.toml", "pyproject.toml"),
        initialization_options={"untrustedWorkspace": True},
    ),
    Kind(
        "pyright",
        ("pyright-langserver", "--stdio"),
        _PYTHON,
        roots=(("pyrightconfig.json", *VIRTUAL_ENVIRONMENTS), _PYTHON_PACKAGE),
        project_files=("pyrightconfig.json", "pyproject.toml"),
        env={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # or the package on PyPI asks for the latest version
        settings={"python": {"analysis": {"autoSearchPaths": True}}},
    ),
    Kind(
        "tsc",
        ("tsc", "--lsp", "--stdio"),
        _SCRIPTS,
        roots=_SCRIPT_ROOTS,
        project_files=("*.json",),
        settings={
            "js/ts": {"tsserver": {"automaticTypeAcquisition": {"enabled": False}}},
            "typescript": {"disableAutomaticTypeAcquisition": True},
        },
    ),
    Kind(
        "typescript-language-server",
        ("typescript-language-server", "--stdio"),
        _SCRIPTS,
        roots=_SCRIPT_ROOTS,
        initialization_options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    ),
    Kind(
        "rust-analyzer",
        ("rust-analyzer",),
        ("*.rs",),
        roots=(("Cargo.lock",), ("Cargo.toml",)),
        project_files=("Cargo.toml", "Cargo.lock"),
        env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
        initialization_options=_RUST_WITHOUT_BUILDS,
        settings={"rust-analyzer": _RUST_WITHOUT_BUILDS},
    ),
    Kind(
        "gopls",
        ("gopls",),
        ("*.go",),
        roots=(("go.work",), ("go.mod",)),
        project_files=("go.mod", "go.sum", "go.work"),
        env={"GOPROXY": "off"},
        initialization_options={"pullDiagnostics": True},
    ),
)

_LANGUAGES = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    **dict.fromkeys(("js", "mjs", "cjs"), "javascript"),
    **dict.fromkeys(("cc", "cxx", "hpp"), "cpp"),
    "tsx": "typescriptreact",
    "jsx": "javascriptreact",
    "rs": "rust",
    "rb": "ruby",
    "cs": "csharp",
    "h": "c",
    "sh": "shellscript",
    "kt": "kotlin",
    "ex": "elixir",
    "hs": "haskell",
    "md": "markdown",
    "yml": "yaml",
}


def language_of(path: Path, kind: Kind) -> str:
    ending = path.suffix.removeprefix(".").lower()
    return kind.language or _LANGUAGES.get(ending, ending)


@frozen
class _Entry:
    """The long form of a value in the `diagnostics` block."""

    refuses_other_keys: ClassVar[bool] = True

    command: str | tuple[str, ...]
    args: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    language: str = ""
    env: dict[str, str] = Factory(dict)
    initialization_options: Json = Factory(dict)
    settings: Json = Factory(dict)


def configured_kinds(servers: Json) -> list[Kind]:
    """The last entry first, since it wins. One that turns checks off has no command. Raises `ValueError`."""
    return [_configured(pattern, entry) for pattern, entry in reversed(servers.items())]


def _configured(pattern: str, given: Any) -> Kind:
    if not re.search(r"[*?./]|^[A-Z]", pattern):
        raise ValueError(
            f'"{pattern}" is not a file pattern. Write "*.py": "ty" to choose a server, or "*": false for none'
        )
    patterns = _without_braces(_as_glob(pattern))
    if not given:
        return Kind("", (), patterns)
    entry: _Entry = structure(given if isinstance(given, dict) else {"command": given}, _Entry, f'"{pattern}"')
    command = (*(shlex.split(entry.command) if isinstance(entry.command, str) else entry.command), *entry.args)
    if not command:
        raise ValueError(f'"{pattern}" has an empty command')
    program = Path(command[0]).name
    base = next((kind for kind in KNOWN if program in (kind.name, kind.command[0])), Kind(program, command, ()))
    if len(command) == 1:
        command = base.command if command[0] == base.name else (*command, *base.command[1:])
    return evolve(
        base,
        command=command,
        patterns=patterns,
        roots=(entry.roots,) if entry.roots else base.roots,
        language=entry.language,
        env=base.env | entry.env,
        initialization_options=merged(base.initialization_options, entry.initialization_options),
        settings=merged(base.settings, entry.settings),
        is_configured=True,
    )


def _as_glob(pattern: str) -> str:
    """People write `.py` for an ending, and `vendor/` for a folder."""
    if re.fullmatch(r"\.\w+", pattern):
        return f"*{pattern}"
    return f"{pattern}**" if pattern.endswith("/") else pattern


def _without_braces(pattern: str) -> tuple[str, ...]:
    """`*.{c,h}` is `*.c` and `*.h`."""
    import bracex

    try:
        return tuple(bracex.expand(pattern))
    except bracex.ExpansionLimitException:
        raise ValueError(f'"{pattern}" stands for too many patterns') from None


def merged(base: Json, changes: Json) -> Json:
    result = dict(base)
    for key, value in changes.items():
        both_are_objects = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_are_objects else value
    return result
