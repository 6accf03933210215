"""Has the operating system limit where commands and their children can write."""

from collections.abc import Iterator
from typing import ClassVar

from attrs import frozen

from luxe_core import App, Confinement, explain, hookimpl, setting


@frozen
class SandboxSettings:
    block: ClassVar[str] = "sandbox"

    writable: tuple[str, ...] = setting(
        (), "More folders that the agent may write in.", merge=lambda user, project: user + project
    )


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
def luxe_services(app: App, kind: type) -> Iterator[Confinement]:
    if kind is Confinement:
        from luxe_sandbox.sandbox import Sandbox

        yield Sandbox(app)
