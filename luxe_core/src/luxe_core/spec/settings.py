"""How a plugin declares its keys in config.json, and what a project may do to each."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import attrs

# Takes the user's value and the project's, and gives the one to use.
Combine = Callable[[Any, Any], Any]


class Settings(attrs.AttrsInstance, Protocol):
    """A frozen attrs class whose fields are made by `setting`. Several classes may share a block.

    In a block whose keys the user makes up, the class variable `other_keys` names the dict field that takes them.
    """

    block: ClassVar[str]


S = TypeVar("S", bound=Settings)


class ProjectRule(NamedTuple):
    """What becomes of a value in a project's config.json."""

    trusted: Combine
    untrusted: Combine
    never: Callable[[Any], bool]


def setting(
    default: Any,
    doc: str,
    *,
    free: bool = False,
    merge: Combine = lambda user, project: project,
    tighten: Combine = lambda user, project: user,
    never: Callable[[Any], bool] = lambda project: False,
    validator: Any = None,
) -> Any:
    """A field of a settings class. A project's value needs trust, unless this says otherwise.

    `merge` combines the user's value with a trusted project's, and `tighten` with an untrusted one's.
    `free` means that any project may set it. `never` picks out values that no project may set.
    """
    rule = ProjectRule(trusted=merge, untrusted=merge if free else tighten, never=never)
    return attrs.field(default=default, validator=validator, metadata={"doc": doc, "rule": rule})


def key_of(kind: type[Settings], name: str) -> str:
    """A field's key as users write it, such as `agent.on_ask`."""
    if name not in attrs.fields_dict(kind):
        raise KeyError(f"{kind.__name__} has no field {name}")
    return f"{kind.block}.{name}"
