"""What a project uses from outside its own folder: Python environments, folders beside it, and Cargo's target."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .moves import Moves

# The files that say what a project depends on. When one changes, `loop.setup` runs again.
_MANIFESTS = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Pipfile|environment\.ya?ml|package(-lock)?\.json|"
    r"pnpm-(workspace|lock)\.yaml|Cargo\.toml|go\.(mod|work)|Gemfile|composer\.json|.*\.lock"
)
# As in `path = "../lib"`, `"file:../lib"`, `-e ../lib` and `=> ../lib`.
_PATH_DEPENDENCY = re.compile(r"""(?m)(?:\bpath\s*[=:]\s*["']|\b(?:file|link|portal):|^-e\s+|=>\s+)(\.\./[^"'\s]+)""")
_EDITABLE_INSTALLS = ("*.pth", "*.egg-link", "__editable__*.py", "_editable_impl_*.py")
# Poetry and Pipenv name an environment after its project's path, so in a copy they would start an empty one.
_MANAGED_ENVIRONMENTS = (
    ".cache/pypoetry/virtualenvs",
    "Library/Caches/pypoetry/virtualenvs",
    ".local/share/virtualenvs",
)


def is_manifest(name: str) -> bool:
    return bool(_MANIFESTS.fullmatch(os.path.basename(name)))


def path_dependencies(root: Path, names: Iterable[str]) -> dict[Path, str]:
    """The folders outside the project that its manifests reach by a relative path, each with the manifest's name."""
    found = {}
    for name in filter(is_manifest, names):
        with suppress(OSError):
            for relative in _PATH_DEPENDENCY.findall((root / name).read_text(errors="replace")):
                folder = Path(os.path.normpath((root / name).parent / relative))
                if not folder.is_relative_to(root) and folder.exists():
                    found[folder] = name
    return found


def environments_in_use(root: Path, env: Mapping[str, str]) -> list[Path]:
    """The virtual environments outside the project, on the PATH or named otherwise, that have it installed editable."""
    named = [env.get("VIRTUAL_ENV", ""), env.get("UV_PROJECT_ENVIRONMENT", "")]
    candidates = [Path(name) for name in named] + [Path(name).parent for name in env.get("PATH", "").split(os.pathsep)]
    candidates += [(root / name).resolve() for name in (".venv", "venv")]
    return [folder for folder in dict.fromkeys(candidates) if _is_outside_and_installs(folder, root)]


def managed_environment(root: Path) -> Path | None:
    """The environment that Poetry or Pipenv keeps for the project."""
    if not any((root / name).exists() for name in ("poetry.lock", "Pipfile")):
        return None
    for store in _MANAGED_ENVIRONMENTS:
        for folder in sorted((Path.home() / store).glob("*")):
            if _is_outside_and_installs(folder, root) or _text(folder / ".project").strip() == str(root):
                return folder
    return None


def _is_outside_and_installs(folder: Path, root: Path) -> bool:
    if not folder.is_absolute() or folder.resolve().is_relative_to(root) or not os.path.exists(folder / "pyvenv.cfg"):
        return False
    probe = Moves({root: Path("/elsewhere")})
    files = (file for pattern in _EDITABLE_INSTALLS for file in folder.glob(f"lib/*/site-packages/{pattern}"))
    return any(probe.in_text(text) != text for text in map(_text, files))


def other_names(root: Path, entries: Iterable[str], env: Mapping[str, str]) -> Iterator[Path]:
    """The paths through symbolic links by which the shell, or an environment's installer, knows the project."""
    paths = [env.get("PWD", ""), env.get("VIRTUAL_ENV", "")]
    for entry in entries:
        paths += re.findall(r"""VIRTUAL_ENV=["']?(/[^"'\n]+)""", _text(root / entry / "bin/activate"))
    for path in map(Path, filter(os.path.isabs, paths)):
        yield from (folder for folder in (path, *path.parents) if folder != root and folder.resolve() == root)


def shares_cargo_target(root: Path, env: Mapping[str, str]) -> bool:
    """Whether Cargo would build the copy in the original's folder, and take the original's programs as up to date."""
    if (root / "target").is_symlink() and (root / "Cargo.toml").exists():
        return True
    if any(os.path.isabs(env.get(name, "")) for name in ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")):
        return True
    folders = (root / ".cargo", Path(env.get("CARGO_HOME") or Path.home() / ".cargo"))
    settings = (_text(folder / name) for folder in folders for name in ("config.toml", "config"))
    return any(re.search(r"""(?m)^[^#\n]*target-dir\s*=\s*["'](/|\.\.)""", text) for text in settings)


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
