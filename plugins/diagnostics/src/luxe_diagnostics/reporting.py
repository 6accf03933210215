"""New errors, in the words that the agent reads."""

from collections.abc import Collection
from pathlib import Path

from luxe_core import App, Read, Session, hooks, one_line, plural

from .errors import Error, Snapshot

_MOST_SHOWN = 15
_MESSAGE_CHARS = 400


def report(session: Session, server: str, brought_in: Snapshot, *, edited: Collection[Path]) -> str:
    """Empty if nothing is new. A message can quote its file, so only files that the agent may read are named."""
    paths = {error.path for error in brought_in.errors}
    readable = {path for path in paths if session.judge("read", [Read(path)]).decision == "allow"}
    errors = [error for error in brought_in.errors if error.path in readable]
    if not errors:
        return ""
    errors.sort(key=lambda error: (error.path not in edited, error.path, error.line, error.offset))
    shown = errors[:_MOST_SHOWN]
    app = session.app
    app.plugins.call(hooks.luxe_find_secrets, app=app, output="\n".join(error.message for error in shown))
    lines = [f"{server} reports {plural(len(errors), 'new error')}:"]
    lines += [_line(app, brought_in, error) for error in shown]
    if len(errors) > len(shown):
        lines.append(f"[and {len(errors) - len(shown):,} more]")
    return "\n".join(lines)


def _line(app: App, snapshot: Snapshot, error: Error) -> str:
    place = f"{error.path.relative_to(app.workspace)}:{error.line + 1}:{snapshot.column_of(error)}"
    # It is masked before it is cut, or the cut could leave a part of a secret that is not known for one.
    first_paragraph = app.mask(error.message).strip().partition("\n\n")[0]
    message = one_line(first_paragraph, _MESSAGE_CHARS)
    return f"{place}: {message} [{one_line(error.code, 60)}]" if error.code else f"{place}: {message}"
