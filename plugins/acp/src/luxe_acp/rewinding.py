"""`/rewind`, with questions in place of the terminal app's list."""

from collections.abc import Sequence

from luxe_core import (
    App,
    ConfigError,
    Option,
    PastTurn,
    Question,
    Rewinder,
    RewindScope,
    Session,
    markdown_text,
    one_line,
    plural,
    some_of,
)

NAME, UNDO = "rewind", "undo"
HELP = f"Go back to an earlier message, or N messages, with the files or without; `{UNDO}` reverses that"
_MOST_OFFERED = 10  # each is a button
_MOST_NAMED_FILES = 10


def rewinder_of(app: App) -> Rewinder | None:
    """None if sessions are not stored, or if a plugin or the user has a command of this name."""
    return None if NAME in app.slash_commands else app.service(Rewinder)


async def rewind(session: Session, rewinder: Rewinder, argument: str) -> list[str]:
    """Returns what to tell the user."""
    turns = await rewinder.turns(session)
    if not turns:
        return ["There is no message to go back to."]
    count = _as_count(argument, len(turns)) if argument else await _ask_how_far(session, turns)
    scope = await _ask_what_goes_back(session, turns[-count:], rewinder.scopes) if count else None
    report = await rewinder.rewind(session, len(turns) - count, scope) if scope else None
    if not report:
        return ["Nothing was changed."]
    if scope is RewindScope.FILES:
        return [report]
    # The protocol has no way to take messages off the screen, or to put one back in the box.
    return [report, f"The agent has forgotten this message and all that followed it:\n{turns[-count].message.gist}"]


def _as_count(argument: str, most: int) -> int:
    if not (argument.isdecimal() and len(argument) < 10 and 1 <= int(argument) <= most):
        raise ConfigError(f"/{NAME} takes `{UNDO}`, or a number of messages up to {most}.")
    return int(argument)


async def _ask_how_far(session: Session, turns: Sequence[PastTurn]) -> int:
    """The number of messages to take back, which is 0 if the user chose none."""
    latest_first = enumerate(reversed(turns[-_MOST_OFFERED:]), 1)
    counts = {f"{count} back: {one_line(turn.message.gist, 60)}": count for count, turn in latest_first}
    text = "Rewind to before which message?"
    if len(turns) > _MOST_OFFERED:
        text += f"\nTo go further, type /{NAME} N, with a number up to {len(turns)}."
    answer = await session.ask(Question(text, tuple(map(Option, counts)), free_text=False))
    return counts[answer[0]] if answer else 0


async def _ask_what_goes_back(
    session: Session, undone: Sequence[PastTurn], scopes: Sequence[RewindScope]
) -> RewindScope | None:
    changed = sorted({name for turn in undone for name in turn.changed})
    lines = [
        f"Rewind by {plural(len(undone), 'message')}?",
        f"The first is: {markdown_text(one_line(undone[0].message.gist))}",
    ]
    if changed:
        lines.append(f"Changed since: {markdown_text(some_of(changed, _MOST_NAMED_FILES))}")
    offered = scopes if changed else [RewindScope.CONVERSATION]
    options = tuple(Option(scope.value) for scope in offered)
    answer = await session.ask(Question("\n\n".join(lines), options, free_text=False))
    return RewindScope(answer[0]) if answer else None
