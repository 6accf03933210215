"""`luxe undo`."""

import click

from luxe_core import App, ConfigError, LuxeError, at_terminal, command, confirm, in_thread


@command("undo")
@click.argument("count", type=click.IntRange(min=1), default=1)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--redo", is_flag=True, help="Take back the last undo.")
@click.option("--calls", is_flag=True, help="Go back call by call, through a turn in royal mode.")
@click.option("--all", "everything", is_flag=True, help="Also what you or a background job changed during the turn.")
@click.option("--skip-conflicts", is_flag=True, help="Leave the files that were changed again since.")
@click.option("--force", is_flag=True, help="Overwrite or delete them. --redo brings them back.")
async def undo_command(
    app: App, count: int, yes: bool, redo: bool, calls: bool, everything: bool, skip_conflicts: bool, force: bool
) -> None:
    """Take back the changes to files of the last turn, or of the last COUNT."""
    from .keeping.store import Store
    from .undoing.preview import outcome, preview
    from .undoing.undo import Request, plan_undo

    app.require_person("undo a turn")
    if force and (redo or skip_conflicts):
        raise ConfigError("--force goes with neither --redo nor --skip-conflicts.")
    if redo and (calls or everything or count > 1):
        raise ConfigError("--redo takes back one undo at a time. Run it again for the one before.")
    store = Store(app)
    undo = await in_thread(lambda: plan_undo(store, Request(count, calls, redo, everything)))
    if not undo:
        raise LuxeError(f"There is nothing to {'redo' if redo else 'undo'}.")
    click.echo(preview(undo, force=force))
    if undo.conflicts and not (force or skip_conflicts):
        advice = "Pass --skip-conflicts to leave those files"
        if not redo:
            advice += ", or --force to overwrite them"
        raise LuxeError(f"Stopped on a conflict, and nothing was changed. {advice}.")
    if not (yes or (at_terminal() and confirm("Go ahead?"))):
        raise LuxeError("Nothing was changed. Pass --yes to go ahead.")
    changed = await in_thread(lambda: undo.apply(force=force))
    click.echo(outcome(undo, changed, "luxe undo --redo"))
