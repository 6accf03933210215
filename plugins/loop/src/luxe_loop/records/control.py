"""One run for each project, and reaching it from another process."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from luxe_core import App, ConfigError, read_json, try_to_lock, write_json

from .doorbell import ring
from .folder import loop_file
from .state import Message, State

Request = Literal["pause", "stop"]
_LOCK_TRIES, _LOCK_WAIT_SECS = 10, 0.03
_LONGEST_MESSAGE = 20_000


@contextmanager
def locked(app: App) -> Iterator[None]:
    """Hold the project's lock. The system releases it however the process ends."""
    path = loop_file(app, "lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for _ in range(_LOCK_TRIES):  # `is_running` holds it for an instant
            if try_to_lock(file):
                break
            time.sleep(_LOCK_WAIT_SECS)
        else:
            raise ConfigError("A loop is already running in this project. See `luxe loop status`, or `luxe loop stop`.")
        withdraw(app, "stop")
        try:
            yield
        finally:
            withdraw(app, "stop")


def is_running(app: App) -> bool:
    try:
        with loop_file(app, "lock").open("rb") as file:
            return not try_to_lock(file, shared=True)
    except FileNotFoundError:
        return False


def wait_until_not_running(app: App) -> None:
    """Blocks until the lock is let go, however the run ends."""
    with loop_file(app, "lock").open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)


def request(app: App, what: Request) -> None:
    path = loop_file(app, what)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    ring(app)


def is_requested(app: App, what: Request) -> bool:
    return loop_file(app, what).exists()


def withdraw(app: App, what: Request) -> None:
    loop_file(app, what).unlink(missing_ok=True)
    ring(app)


def checked_message(text: str) -> str:
    if not text.strip():
        raise ConfigError('There is nothing to tell. Type it in quotes, as in `luxe loop tell "Use SQLite."`.')
    if len(text) > _LONGEST_MESSAGE:
        raise ConfigError(f"A message may have {_LONGEST_MESSAGE:,} characters. Put the rest in a file, and name that.")
    return text.strip()


def tell(app: App, state: State, message: Message) -> None:
    """Leave a message for this plan's run, or for its next start. An agent gets it with its next request."""
    path = loop_file(app, "messages") / f"{time.time_ns()}.json"
    plan = state.id if state.runs else _source(state)  # before its first run, a plan's id is not stored
    data = {"version": 1, "text": app.mask(message.text), "phase": message.phase, "plan": plan}
    write_json(path, data, private=True)
    ring(app)


def waiting_messages(app: App, state: State) -> dict[Path, Message]:
    """The messages for this plan that no run has taken yet, oldest first, by their files."""
    stored = {path: read_json(path) for path in sorted(loop_file(app, "messages").glob("*.json"))}
    return {
        path: Message(data.get("text", ""), data.get("phase"))
        for path, data in stored.items()
        if data.get("plan") in (state.id, _source(state))
    }


def _source(state: State) -> list[str]:
    return [state.plan_file, state.goal]
