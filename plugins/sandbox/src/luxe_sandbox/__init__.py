"""Has the operating system limit where commands and their children can write, and what a loop's can read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from luxe_core import Action, App, Confinement, CredentialShield, Read, Verdict, explain, frozen, hookimpl, setting

if TYPE_CHECKING:
    from luxe_sandbox.credentials import Credentials


def _both(user: tuple[str, ...], project: tuple[str, ...]) -> tuple[str, ...]:
    return user + project


@frozen
class SandboxSettings:
    block: ClassVar[str] = "sandbox"
    workspace_wide: ClassVar[bool] = True

    writable: tuple[str, ...] = setting((), "More folders that the agent may write in.", merge=_both)
    readable: tuple[str, ...] = setting((), "Credential folders that a loop's commands may read.", merge=_both)


def _credentials(app: App) -> Credentials:
    from luxe_sandbox.credentials import credentials_of

    return credentials_of(app)


@hookimpl
def luxe_settings() -> Iterator[type[SandboxSettings]]:
    yield SandboxSettings


@hookimpl
def luxe_start(app: App) -> None:
    for folder in map(app.resolve, app.settings(SandboxSettings).writable):
        try:
            folder.mkdir(parents=True, exist_ok=True)  # only what exists can be granted
        except OSError as error:
            app.warn(f"sandbox.writable: {folder} is ignored, as it cannot be a folder: {explain(error)}")
        else:
            app.current_workspace.add_dir(folder)


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[Confinement | CredentialShield]:
    if kind is Confinement:
        from luxe_sandbox.sandbox import Sandbox

        yield Sandbox(app)
    elif kind is CredentialShield:
        yield _credentials(app)


@hookimpl
def luxe_judge(app: App, action: Action) -> Verdict | None:
    """The file tools run in Luxe itself, where the kernel hides nothing."""
    paths = [effect.path for effect in action.effects if isinstance(effect, Read)]
    return _credentials(app).judge_reading(paths) if paths and action.mode.guarded else None
