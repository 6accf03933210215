"""Finding a mode by name, and what a project may say about the mode that sessions start in."""

from collections.abc import Callable, Iterable

from ..spec.effects import Mode
from ..spec.settings import ProjectRule


def find_mode(modes: Iterable[Mode], name: str | None) -> Mode | None:
    """The mode with this name or alias; for no name, the one that is marked as the default."""
    if not name:
        return next((mode for mode in modes if mode.default), None)
    return next((mode for mode in modes if name.lower() in map(str.lower, (mode.name, *mode.aliases))), None)


def default_mode_rule(modes: Callable[[], Iterable[Mode]]) -> ProjectRule:
    """Any project may start sessions in a stricter mode, and none in a mode without guards."""

    def stricter(users_name: str | None, projects_name: str | None) -> str | None:
        users, projects = find_mode(modes(), users_name), find_mode(modes(), projects_name)
        if users and projects and (projects is users or projects.rank < users.rank):
            return projects_name
        return users_name

    def is_unguarded(name: str | None) -> bool:
        mode = find_mode(modes(), name)
        return mode is not None and not mode.guarded

    return ProjectRule(trusted=lambda users, projects: projects, untrusted=stricter, never=is_unguarded)
