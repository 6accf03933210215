"""What a machine that does the work must have, and telling a person when the work has ended."""

import shutil
from collections.abc import Mapping
from tempfile import TemporaryDirectory

from luxe_core import App, ConfigError, GitError, dollars, git

from .child import plan_runner
from .records import Status, clones_folder
from .views import exit_code, summary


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


async def announce_end(app: App, branch: str, counts: Mapping[Status, int], spent: float) -> bool:
    """False if there is nobody to tell."""
    code = exit_code(counts)
    is_cut_short = counts.get("stopped") or counts.get("waiting")
    event = "failed" if code == 1 else "paused" if is_cut_short else "finished"
    cost = f", for {dollars(spent)}" if spent else ""
    text = f"Luxe's fleet on {branch} has ended. {summary(counts)}{cost}. Next: luxe fleet report"
    fields = {"event": event, "project": "fleet", "branch": branch, "next": "luxe fleet report", "exit_code": code}
    return await plan_runner(app).notify(text, {**fields, "phase": None, "counts": dict(counts)})
