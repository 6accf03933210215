"""The core's own blocks of config.json."""

import os
from typing import ClassVar, Literal

from ..basics.errors import ConfigError
from ..basics.values import frozen, not_negative, positive
from .settings import setting


def _lower_cap(user: int | None, project: int | None) -> int | None:
    caps = [cap for cap in (user, project) if cap]
    return min(caps, default=project)


def _both_lists(user: tuple[str, ...], project: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(user + project))


@frozen
class AgentSettings:
    """How sessions start, and how long their turns may run."""

    block: ClassVar[str] = "agent"

    # What a project may set here depends on the installed modes, so the application supplies that rule.
    default_mode: str | None = setting(None, "The mode a session starts in. Unset is the usual one.")
    max_tool_iterations: int | None = setting(
        None,
        "The most rounds of tool calls in one turn. Unset or 0 is no cap.",
        tighten=_lower_cap,
        validator=not_negative,
    )
    remember_model: bool = setting(True, "Start on the model and thinking level picked last.", free=True)
    on_ask: Literal["allow", "deny"] | None = setting(
        None,
        "What happens to a call that would ask, when nobody is there.",
        free=True,
        never=lambda answer: answer != "deny",
    )

    def round_cap(self) -> int | None:
        """`max_tool_iterations`, unless the environment overrides it."""
        given = os.environ.get("LUXE_MAX_TOOL_ITERATIONS", "").strip().lower()
        if given in ("off", "none", "unlimited"):
            return None
        if given and not given.isdecimal():
            raise ConfigError(f'LUXE_MAX_TOOL_ITERATIONS is "{given}". Use a number, or 0, off, none or unlimited.')
        cap = int(given) if given else self.max_tool_iterations
        return cap or None


@frozen
class ToolSettings:
    """Which tools the model gets."""

    block: ClassVar[str] = "tools"

    disabled: tuple[str, ...] = setting(
        (),
        "Tools that the model is not offered. The essential ones always are.",
        free=True,
        merge=_both_lists,
    )


@frozen
class PluginSettings:
    """Which plugins load, and how long they may take."""

    block: ClassVar[str] = "plugins"
    workspace_wide: ClassVar[bool] = True

    disabled: tuple[str, ...] = setting((), "Plugins that are not loaded.", merge=_both_lists)
    timeout_secs: float = setting(
        120.0, "How long a hook may take, not counting waits for a model or for you.", validator=positive
    )


@frozen
class ShellSettings:
    """What the programs that Luxe starts are given."""

    block: ClassVar[str] = "shell"

    pass_env: tuple[str, ...] = setting((), "Provider key variables that commands get all the same.")


@frozen
class NetworkSettings:
    """How long Luxe waits for a model's service, and how often it asks again."""

    block: ClassVar[str] = "network"

    connect_timeout_secs: float = setting(15.0, "How long to wait for a connection.", validator=positive)
    idle_timeout_secs: float = setting(600.0, "How long a reply may send no byte.", validator=positive)
    stall_timeout_secs: float = setting(1800.0, "How long a reply may send only keep-alives.", validator=positive)
    retries: int | None = setting(
        8,
        "How often a failed request is tried again; null is until max_wait_secs.",
        validator=not_negative,
    )
    max_wait_secs: float = setting(300.0, "The longest wait, in all, between the tries of one request.")
    expected_pause_secs: float = setting(
        0.0, "How long the pauses between requests may be, as for a slow test suite. It sets the cache's lifetime."
    )

    @property
    def is_patient(self) -> bool:
        """Whether only `max_wait_secs` limits the tries, as in a run that nobody watches."""
        return self.retries is None


CORE_SETTINGS = (AgentSettings, ToolSettings, PluginSettings, ShellSettings, NetworkSettings)
