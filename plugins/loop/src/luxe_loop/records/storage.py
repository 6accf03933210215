"""Keeping the state on disk: `state.toml`, the version before it, and the states of plans that were run earlier."""

import tomllib
from copy import deepcopy
from hashlib import sha256
from pathlib import Path
from typing import Any

from attrs import asdict

from luxe_core import App, ConfigError, structure

from .doorbell import ring
from .folder import as_toml, loop_file, read_toml, write_durably
from .migration import from_version_1
from .state import Progress, State

VERSION = 2
_STATE, _PREVIOUS = "state.toml", "state.previous.toml"
_PHASE_HEADER = "\n[[phases]]\n"


def load_state(app: App) -> State:
    """The stored state, or an empty one. If it is damaged, the last good one stands in, with a warning."""
    path = loop_file(app, _STATE)
    try:
        return _read(path)
    except FileNotFoundError:
        return State()
    except ValueError as error:
        damage = f"The loop's state in {path} is damaged ({error})."
    try:
        state = _read(loop_file(app, _PREVIOUS))
    except (FileNotFoundError, ValueError):
        raise ConfigError(f"{damage} Delete it, then set the phase with `luxe loop phase --set`.") from None
    app.warn(f"{damage} The last good one is used.")
    return state


def _read(path: Path) -> State:
    data = read_toml(path, VERSION)
    if data["version"] == 1:
        data = from_version_1(data, saved_at=path.stat().st_mtime)
    state: State = structure(data, State, "state")
    return state


class StateReader:
    """For whoever reads the state after each save. It parses only the phases that changed, and shares the others."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._phases: dict[str, Progress] = {}  # by their text

    def read(self) -> State:
        try:
            text = loop_file(self._app, _STATE).read_bytes().decode(errors="surrogateescape")
            head, *tables = text.split(_PHASE_HEADER)  # no value holds a line break
            data = tomllib.loads(head)
            if data.get("version") == VERSION:
                state: State = structure(data, State)
                self._phases = {table: self._phases.get(table) or _parse_phase(table) for table in tables}
                state.phases = list(self._phases.values())
                return state
        except (FileNotFoundError, ValueError):
            pass
        return load_state(self._app)


def _parse_phase(table: str) -> Progress:
    phase: Progress = structure(tomllib.loads(_PHASE_HEADER + table)["phases"][0], Progress)
    return phase


def save_state(app: App, state: State, *, twice: bool = False) -> None:
    """`twice` also brings the spare copy up to date, for a state that will lie untouched for long."""
    text = _encode(app, state)
    write_durably(loop_file(app, _STATE), text, previous=loop_file(app, _PREVIOUS))
    if twice:
        write_durably(loop_file(app, _PREVIOUS), text)
    ring(app)


def saved_at(app: App) -> float:
    return loop_file(app, _STATE).stat().st_mtime


def _encode(app: App, state: State) -> str:
    """Only the phases that changed are encoded again, or a long plan would slow with each phase."""
    known = app.shared(_encoded_phases)
    for phase in state.phases:
        if phase.number not in known or known[phase.number][0] != phase:
            # Too long for one line, so it comes out as a [[phases]] table, and those can be joined.
            known[phase.number] = deepcopy(phase), as_toml({"phases": [asdict(phase, filter=_is_set)]})
    rest = asdict(state, filter=lambda field, value: field.name != "phases" and _is_set(field, value))
    return "\n".join([as_toml({"version": VERSION, **rest}), *(known[phase.number][1] for phase in state.phases)])


def _encoded_phases(app: App) -> dict[int, tuple[Progress, str]]:
    return {}


def _is_set(_field: object, value: Any) -> bool:
    return value is not None  # TOML has no null


def _shelf_file(app: App, plan_file: str, goal: str) -> Path:
    name = sha256(f"{plan_file}\0{goal}".encode(errors="surrogateescape")).hexdigest()[:16]
    return loop_file(app, "other-plans") / f"{name}.toml"


def shelve(app: App, state: State) -> None:
    """Keep a plan's state while another plan is run."""
    write_durably(_shelf_file(app, state.plan_file, state.goal), _encode(app, state))


def shelved(app: App, plan_file: str, goal: str) -> State | None:
    path = _shelf_file(app, plan_file, goal)
    try:
        return _read(path)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise ConfigError(f"The loop's state in {path} is damaged ({error}). Delete it to start afresh.") from None
