"""What stays in the terminal's scrollback once the app has closed."""

from collections import Counter
from collections.abc import Mapping

from rich.cells import cell_len, set_cell_size

from luxe_core import AssistantMessage, Session, SessionStore, one_line, plural, printable

from .figures import cost_of, short, total_spent

_MOST_FILES = 20


def farewell(session: Session, files: Mapping[str, Counter[str]], running_jobs: int) -> str:
    """The last answer, the changed files, the cost, and how to go on. Empty if nothing was said."""
    if not (session.history.messages or session.ledger):  # a rewind may have left only the cost
        return ""
    replies = (one.text.strip() for one in reversed(session.history.messages) if _is_from_the_model(one))
    facts = [_spending(session)]
    if running_jobs:
        facts.append(f"Ended {plural(running_jobs, 'background job')}.")
    if session.app.service(SessionStore) is not None:
        facts.append(f"To go on: luxe --resume {session.id}")
    paragraphs = (next(filter(None, replies), ""), _changes(files), "\n".join(filter(None, facts)))
    return session.app.mask(printable("\n\n".join(filter(None, paragraphs))))


def _is_from_the_model(message: object) -> bool:
    """The history also holds short replies of its own, between messages that may not follow each other."""
    return isinstance(message, AssistantMessage) and bool(message.origin)


def _changes(files: Mapping[str, Counter[str]]) -> str:
    if not files:
        return ""
    shown = {one_line(path, 200): signs for path, signs in list(files.items())[:_MOST_FILES]}
    column = max(map(cell_len, shown))
    lines = [f"  {set_cell_size(path, column)}  {_tally(signs)}".rstrip() for path, signs in shown.items()]
    if len(files) > _MOST_FILES:
        lines.append(f"  and {len(files) - _MOST_FILES:,} more")
    return "\n".join([f"{plural(len(files), 'file')} changed:", *lines])


def _tally(signs: Counter[str]) -> str:
    return f"+{signs['+']} -{signs['-']}" if signs["+"] or signs["-"] else ""


def _spending(session: Session) -> str:
    spent = total_spent(session)
    if not spent.calls:
        return ""
    return f"Cost: {cost_of(spent)}, for {short(spent.usage.total)} tokens in {plural(spent.calls, 'request')}"
