"""What a machine that does the work must have."""

import shutil
from tempfile import TemporaryDirectory

from luxe_core import App, ConfigError, GitError, PlanRunner, git

from .records import clones_folder


def plan_runner(app: App) -> PlanRunner:
    if not (runner := app.service(PlanRunner)):
        raise ConfigError("`luxe fleet` needs the loop plugin.")
    return runner


async def require_ready(app: App, *, needs_price: bool = False) -> None:
    """Refuse now what would otherwise fail in every repository."""
    plan_runner(app)
    with TemporaryDirectory() as empty:  # the settings of the current folder's project do not reach the clones
        async with app.open_workspace(empty) as workspace, await app.open_session(workspace=workspace) as session:
            model = session.model
        shutil.rmtree(workspace.state_dir, ignore_errors=True)
    if needs_price and not model.cost:
        raise ConfigError(
            f"--max-cost needs a price for {model.name}. Give it a cost under models in {app.models.path}."
        )
    try:
        await git(clones_folder(app), "var", "GIT_COMMITTER_IDENT")
    except GitError:
        raise ConfigError("A fleet needs a name to commit under. Set git's global user.name and user.email.") from None
