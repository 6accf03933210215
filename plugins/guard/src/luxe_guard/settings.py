"""The `permissions` block of config.json."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import ClassVar, Literal

from attrs import Factory

from luxe_core import frozen, setting

Decision = Literal["allow", "ask", "deny"]
Rules = Mapping[str, Decision]
LOOSEST_FIRST: tuple[Decision, ...] = ("allow", "ask", "deny")


def _tightened(user: Rules, project: Rules) -> Rules:
    """The project's ask and deny rules, which also override the user's exceptions to them."""
    rules = dict(user)
    for pattern, decision in project.items():
        if decision != "allow":
            rules.setdefault(pattern, user.get("*", decision))  # or it would be an exception to the user's catch-all
            for covered in [pattern, *(own for own in user if fnmatchcase(own, pattern))]:
                rules[covered] = max(rules[covered], decision, key=LOOSEST_FIRST.index)
    return rules


def _merged(user: Rules, project: Rules) -> Rules:
    """The rules of both, for a project that is trusted."""
    return {**_tightened(user, project), **project}


@frozen
class PermissionSettings:
    block: ClassVar[str] = "permissions"
    workspace_wide: ClassVar[bool] = True

    bash: Rules = setting(
        Factory(dict),
        'Command patterns, such as "git push *", each with allow, ask or deny.',
        merge=_merged,
        tighten=_tightened,
    )
    read: Rules = setting(Factory(dict), "Patterns for the paths that are read.", merge=_merged, tighten=_tightened)
    edit: Rules = setting(Factory(dict), "Patterns for the paths that are changed.", merge=_merged, tighten=_tightened)
    tools: Rules = setting(
        Factory(dict),
        'Patterns for tool names, or for what a tool reaches, such as "mcp:github/*".',
        merge=_merged,
        tighten=_tightened,
    )
