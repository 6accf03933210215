"""The project's files, which a small model would otherwise make up."""

from luxe_core import LuxeError, Session, list_files, one_line, some_of

_MOST_LISTED = 40


async def project_files(session: Session) -> list[str]:
    """The files that git does not ignore, but for Luxe's own and Python's caches."""
    try:
        names = await list_files(session.workspace.root, session.app.cache_dir)
    except LuxeError:  # git is not installed
        return []
    records = tuple(f"{own.path}/" for own in session.app.own_files if own.kind == "records")
    return sorted(name for name in names if not name.startswith(records) and "__pycache__/" not in name)


async def describe_files(session: Session) -> str | None:
    """A note that names every file, or in a larger project what is in its top folder."""
    names = await project_files(session)
    if len(names) <= _MOST_LISTED:
        return f"Files in the project: {_listed(names)}" if names else None
    top_level = list(dict.fromkeys(_top_entry(name) for name in names))
    return f"The project has {len(names):,} files. At its top are: {_listed(top_level)}"


def _top_entry(name: str) -> str:
    folder, slash, _ = name.partition("/")
    return folder + slash


def _listed(names: list[str]) -> str:
    return some_of([one_line(name) for name in names], _MOST_LISTED)
