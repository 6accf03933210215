"""The application: plugins, configuration and models, serving sessions in one workspace or several."""

from __future__ import annotations

import copy
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from attrs import evolve

from ..agent.approvals import judge_by_mode
from ..agent.opening import open_session
from ..agent.selection import Pick
from ..agent.session import Session
from ..basics.errors import ConfigError, ProviderError, explain
from ..basics.text import suggest
from ..spec import hooks
from ..spec.contributions import OwnFile, SlashCommand, Style
from ..spec.core_settings import CORE_SETTINGS, AgentSettings, NetworkSettings, PluginSettings, ShellSettings
from ..spec.effects import Action, Mode, Verdict, strictest
from ..spec.models import HttpFailure, Provider
from ..spec.services import Confinement
from ..spec.settings import S, key_of
from ..spec.tools import Tool
from ..spec.user import User
from ..system.http import Http
from ..system.reaper import COMMAND_MARK
from ..system.runner import Runner
from ..system.secrets import Secrets
from ..system.workspace import Workspace
from .config import Config
from .models import Models
from .modes import default_mode_rule, find_mode
from .options import Options, check_plugin_flags, check_shared_flags
from .plugins import N, Plugins
from .reporter import LOG_FOLDER, Reporter
from .rivals import choose_slash_commands, choose_tools
from .trust import Trust

if TYPE_CHECKING:
    from ..checks import Gate, Reviewer

T = TypeVar("T")

_PROJECT_CONFIG = ".luxe/config.json"


def _user_folder(variable: str, default: str) -> Path:
    given = os.environ.get(variable, "")
    base = Path(given) if os.path.isabs(given) else Path.home() / default
    return base.resolve() / "luxe"


class App:
    """Luxe, opened in a folder. Use it as `async with App() as app`: leaving closes its sessions and their programs.

    `plugins` are objects to load besides the installed ones, or in their place without `discover`. `flags` are the
    command line's, such as `model`, `mode`, `on_ask`, `add_dir` and `trust_project`.

    An App object always stands in one workspace, and `within` gives the same application as seen from another.
    Each workspace has its own settings, tools, services and programs. The plugins, flags, models, HTTP clients,
    secrets and warnings are common to all.
    """

    def __init__(
        self, folder: str | Path = ".", *, plugins: Iterable[object] = (), discover: bool = True, **flags: Any
    ) -> None:
        plugin_flags = {name: flags[name] for name in check_shared_flags(flags)}
        self.flags = flags  # the command line's values by name, for a plugin's own flags
        self.options = Options(flags)  # the flags that plugins share, typed
        self.config_dir = _user_folder("XDG_CONFIG_HOME", ".config")  # the user's own settings
        self.cache_dir = _user_folder("XDG_CACHE_HOME", ".cache")  # what can be made again
        self.state_root = _user_folder("XDG_STATE_HOME", ".local/state")  # Luxe's state, for all workspaces
        self.credentials_dir = self.state_root / "credentials"  # for sign-ins that plugins store; kept from the agent
        self.secrets = Secrets()  # the values that are masked
        self.mask = self.secrets.mask  # replaces each secret in a text
        self.http = Http(lambda: self.settings(NetworkSettings), self._read_error)  # for requests to services
        self._views: dict[Workspace, App] = {}
        self._stand_in(folder)
        self._reporter = Reporter(self.current_workspace, self.secrets)
        self.warn = self._reporter.warn  # tells the user a text, once
        self.log = self._reporter.log  # appends a text to `.luxe/logs/luxe.log`
        self.report = self._reporter.report  # gives the line to show for an error, and logs an unexpected one
        self._read_config()

        plugin_settings = self.config.get(PluginSettings)
        self.plugins: Plugins = Plugins(self.warn, plugin_settings.timeout_secs)  # the way to call hooks
        if discover:
            self.plugins.discover(plugin_settings.disabled)
        self.plugins.add(*plugins)
        if plugin_flags:
            check_plugin_flags(plugin_flags, (option for _, option in self.plugins.contributions(hooks.luxe_options)))

    def _stand_in(self, folder: str | Path) -> None:
        """Set up all that this object has for its workspace alone."""
        if not Path(folder).is_dir():
            raise ConfigError(f"Cannot open {folder} as a workspace: it is not a folder.")
        self.current_workspace = Workspace(folder, self.state_root, self.secrets, _CommandPolicy(self))  # its own
        self.exits = AsyncExitStack()  # unwound when the workspace closes
        self.original: App = self  # in a working copy, the application as seen from where its settings come from
        self._sessions: set[Session] = set()
        self._shared: dict[object, Any] = {}
        self._views[self.current_workspace] = self

    def _read_config(self) -> None:
        self.trust = Trust(self.current_workspace, everything=bool(self.options.trust_project))  # the user's yeses
        rules = {key_of(AgentSettings, "default_mode"): default_mode_rule(lambda: self.modes.values())}
        user_file, project_file = self.config_dir / "config.json", self.workspace / _PROJECT_CONFIG
        self.config = Config(user_file, project_file, self.trust, self.warn, rules)  # the two settings files

    # Opening and closing

    async def __aenter__(self) -> Self:
        self.reload()
        return self

    def reload(self) -> None:
        """Read the configuration and check it, as entering the application does."""
        self._read_config()
        self._shared.clear()
        self._check_config()
        self.models = Models(self)  # the models that can be named
        self._start()

    def _check_config(self) -> None:
        for key, owner in self.plugins.missing_owners("enforces").items():
            if self.config.mentions(key):
                raise ConfigError(f"config.json has {key}, but nothing enforces them. Install the {owner} plugin.")
        self.config.check([*CORE_SETTINGS, *(kind for _, kind in self.plugins.contributions(hooks.luxe_settings))])
        self.settings(AgentSettings).round_cap()  # which checks its environment variable

    def _start(self) -> None:
        for folder in self.options.add_dir or ():
            self.current_workspace.add_dir(folder)
        self.plugins.call(hooks.luxe_start, app=self)

    async def __aexit__(self, *_: object) -> None:
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self.http.close)
            for view in self._views.values():
                closing.push_async_callback(view._close_workspace)

    async def _close_workspace(self) -> None:
        self._views.pop(self.current_workspace, None)
        async with self.exits:
            self.exits.push_async_callback(self.current_workspace.close)
            for session in self._sessions:
                self.exits.push_async_callback(session.close)

    # Workspaces

    @property
    def workspace(self) -> Path:
        """The root of `current_workspace`: the top of the git repository around the folder, else the folder."""
        return self.current_workspace.root

    @property
    def runner(self) -> Runner:
        """Starts programs in this workspace."""
        return self.current_workspace.runner

    @property
    def data_dir(self) -> Path:
        """Where plugins keep large files that commands may read, such as working copies."""
        return _user_folder("XDG_DATA_HOME", ".local/share")

    @property
    def state_dir(self) -> Path:
        """Where plugins keep this workspace's state, out of the agent's reach."""
        return self.current_workspace.state_dir

    def resolve(self, name: str | Path) -> Path:
        """The real path behind a name, which may start with `~` or be relative to this workspace."""
        return self.current_workspace.resolve(name)

    @asynccontextmanager
    async def open_workspace(self, folder: str | Path, *, inherit_settings: bool = False) -> AsyncIterator[Workspace]:
        """Serve another folder too. Leaving closes its sessions and ends its programs.

        It gets the settings of its own project files, as far as those are trusted. With `inherit_settings` it gets
        this workspace's, as a working copy should.
        """
        view = copy.copy(self)
        view._stand_in(folder)
        try:
            if inherit_settings:
                view.original = self.original
            else:
                view._read_config()
                view._check_config()
            view._start()
            yield view.current_workspace
        finally:
            await view._close_workspace()

    def within(self, workspace: Workspace) -> App:
        """This application as seen from one of its open workspaces."""
        if not isinstance(workspace, Workspace):
            raise ConfigError(f"{workspace!r} is not a Workspace. `app.open_workspace(folder)` gives one.")
        if workspace not in self._views:
            raise ConfigError(f"The workspace {workspace.root} is not open in this application.")
        return self._views[workspace]

    @property
    def workspaces(self) -> list[Workspace]:
        """All that are open, this one included."""
        return list(self._views)

    # Sessions

    @property
    def sessions(self) -> frozenset[Session]:
        """Those that are open in this workspace."""
        return frozenset(self._sessions)

    async def open_session(
        self,
        *,
        model: str | None = None,
        thinking: str | None = None,
        mode: str | Mode | None = None,
        tools: Collection[str] | None = None,
        extra_tools: Iterable[Tool] = (),
        system: str | None = None,
        instructions: str = "",
        settings: Mapping[str, Any] | None = None,
        workspace: Workspace | None = None,
        parent: Session | None = None,
        resume: str | None = None,
        user: User | None = None,
    ) -> Session:
        """Start an agent, or `resume` one by its id.

        `tools` limits the plugins' tools to these names. `system` takes the place of the usual system prompt, and
        `instructions` adds to it. `settings` overrides keys such as `"agent.max_tool_iterations"`. A child is also
        held by its `parent`'s mode, bills to it, and works in its workspace unless it is given another.
        Without a `user` the session is unattended, and must have a model.
        """
        if not hasattr(self, "models"):
            raise ConfigError("The application has not started. Use it as `async with App() as app`.")
        check_shared_flags({"thinking": thinking})
        app = self.within(workspace) if workspace else (parent.app if parent else self)
        session = await open_session(
            app,
            app._sessions,
            pick=Pick(model, thinking),
            mode=mode,
            tools=tools,
            extra_tools=extra_tools,
            system=system,
            instructions=instructions,
            overrides=app.config.parse_overrides(settings or {}),
            parent=parent,
            resume=resume,
            user=user,
        )
        if not parent:
            app._warn_of_missing_protections()
            app.warn_of_distrust()
        return session

    # What plugins contribute

    def _named(self, hook: Callable[[App], Iterable[N]]) -> dict[str, N]:
        if hook not in self._shared:
            self._shared[hook] = self.plugins.named(hook, self)
        found: dict[str, N] = self._shared[hook]
        return found

    @property
    def providers(self) -> dict[str, Provider]:
        return self._named(hooks.luxe_providers)

    @property
    def tools(self) -> dict[str, Tool]:
        return self.shared(choose_tools)

    @property
    def modes(self) -> dict[str, Mode]:
        """From the strictest to the loosest."""
        return {mode.name: mode for mode in sorted(self._named(hooks.luxe_modes).values(), key=lambda one: one.rank)}

    @property
    def styles(self) -> dict[str, Style]:
        return self._named(hooks.luxe_styles)

    @property
    def gates(self) -> dict[str, Gate]:
        return self._named(hooks.luxe_gates)

    @property
    def reviewers(self) -> dict[str, Reviewer]:
        return self._named(hooks.luxe_reviewers)

    @property
    def slash_commands(self) -> dict[str, SlashCommand]:
        return self.shared(choose_slash_commands)

    @property
    def own_files(self) -> tuple[OwnFile, ...]:
        """The paths in a workspace that belong to the core or to a plugin, and not to the project."""
        return self.shared(_own_files)

    def services(self, kind: Callable[..., T]) -> list[T]:
        """Every plugin's implementations of a protocol."""
        key = (hooks.luxe_services, kind)
        if key not in self._shared:
            self._shared[key] = [one for _, one in self.plugins.contributions(hooks.luxe_services, app=self, kind=kind)]
        found: list[T] = self._shared[key]
        return found

    def service(self, kind: Callable[..., T]) -> T | None:
        """The one implementation of a protocol, if a plugin has it."""
        found = self.services(kind)
        if len(found) > 1:
            raise ConfigError(f"Several plugins provide {kind.__name__}. Turn all but one off with plugins.disabled.")
        return found[0] if found else None

    def shared(self, factory: Callable[[App], T]) -> T:
        """`factory(app)`, made once: a plugin's state for as long as this workspace is open."""
        if factory not in self._shared:
            self._shared[factory] = factory(self)
        value: T = self._shared[factory]
        return value

    def _read_error(self, failure: HttpFailure, error: ProviderError) -> ProviderError:
        return self.plugins.rewrite(hooks.luxe_read_error, failure=failure, error=error)

    # Settings and rights

    def settings(self, kind: type[S]) -> S:
        """One class's values from the files, with `--on-ask` on top."""
        values = self.config.get(kind)
        if isinstance(values, AgentSettings) and self.options.on_ask:
            return evolve(values, on_ask=self.options.on_ask)
        return values

    def orphaned_settings(self) -> dict[str, str]:
        """The keys that config.json gives although their standard plugin is not loaded, each with that plugin."""
        return {
            key: owner for key, owner in self.plugins.missing_owners("settings").items() if self.config.mentions(key)
        }

    def mode(self, name: str | None = None) -> Mode:
        """A mode by its name or alias; without one, the mode that `--mode` or `agent.default_mode` names."""
        name = name or self.options.mode or self.settings(AgentSettings).default_mode
        if not name:
            return self.default_mode
        if mode := find_mode(self.modes.values(), name):
            return mode
        if owner := self.plugins.missing_owner("modes", name.lower()):
            raise ConfigError(f'There is no mode "{name}". It needs the {owner} plugin.')
        hint = suggest(name, self.modes) or f" The installed plugins have: {', '.join(self.modes) or 'none'}."
        raise ConfigError(f'There is no mode "{name}".{hint}')

    @property
    def default_mode(self) -> Mode:
        """The mode for ordinary work, whatever the flags and settings name."""
        if mode := find_mode(self.modes.values(), None):
            return mode
        owner = self.plugins.missing_owner("defaults", "mode")
        advice = f"It needs the {owner} plugin." if owner else "Name one with --mode."
        raise ConfigError(f"There is no default mode. {advice}")

    def judge(self, action: Action) -> Verdict:
        """The strictest verdict of the action's mode and every plugin. A judge that fails refuses."""
        try:
            by_mode = judge_by_mode(self, action)
            by_plugins = self.plugins.call(hooks.luxe_judge, app=self, action=action)
            # Where both ask, the plugin's reason is given, since no standing approval would lift that.
            return strictest([*by_plugins, by_mode] if by_mode.decision == "ask" else [by_mode, *by_plugins])
        except Exception as error:
            self.log("A judge failed", error)
            return Verdict("deny", f"this call could not be judged. {explain(error)}")

    def require_person(self, action: str) -> None:
        """Refuse when this Luxe was itself started by an agent's command."""
        if COMMAND_MARK in os.environ:
            raise ConfigError(f"Only a person can {action}. Run this in your own terminal, not through the agent.")

    # Warnings

    @property
    def warnings(self) -> list[str]:
        """Every warning so far."""
        return self._reporter.warnings

    @property
    def on_warning(self) -> Callable[[str], None]:
        """What shows a warning. By default it is printed; a frontend puts its own function here."""
        return self._reporter.on_warning

    @on_warning.setter
    def on_warning(self, show: Callable[[str], None]) -> None:
        self._reporter.on_warning = show

    def warn_of_distrust(self) -> None:
        """Say which of the project's settings are being ignored for lack of trust, if any are."""
        if self.trust.pending:
            self.warn(
                f"This project is not trusted, so what it loosens or runs is ignored: {', '.join(self.trust.pending)}. "
                "Pass --trust-project, or run `luxe trust`."
            )

    def _warn_of_missing_protections(self) -> None:
        missing = {name: gap for name, gap in self.plugins.standard.protections().items() if name not in self.plugins}
        if missing:
            noun = "plugin" if len(missing) == 1 else "plugins"
            self.warn(f"Running with {' and '.join(missing.values())}: not loaded: the {' and '.join(missing)} {noun}.")


def _own_files(app: App) -> tuple[OwnFile, ...]:
    cores = (OwnFile(f".luxe/{LOG_FOLDER}", "records"), OwnFile(_PROJECT_CONFIG, "settings"))
    return (*cores, *(file for _, file in app.plugins.contributions(hooks.luxe_own_files)))


class _CommandPolicy:
    """Answers a workspace's runner from its settings and plugins."""

    def __init__(self, app: App) -> None:
        self._app = app

    def passed_variables(self) -> Collection[str]:
        return self._app.settings(ShellSettings).pass_env

    def added_variables(self, env: Mapping[str, str]) -> Mapping[str, str]:
        answers = self._app.plugins.call(hooks.luxe_environment, app=self._app, env=env)
        return {name: value for added in answers for name, value in added.items()}

    def confinement(self) -> Confinement | None:
        return self._app.service(Confinement)

    def find_secrets(self, output: str) -> None:
        self._app.plugins.call(hooks.luxe_find_secrets, app=self._app, output=output)
