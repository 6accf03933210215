"""What a fleet is asked to do, how each repository stands, and the files that hold both."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, define, frozen

from luxe_core import App, ConfigError, read_json, refuse_newer_format, structure, try_to_lock, unstructure, write_json

from .addresses import key_of

VERSION = 1
_LATEST_FILE = ".latest.json"  # names the fleet that was started last
Status = Literal["waiting", "working", "verified", "accepted", "attention", "stopped", "failed"]


@frozen(kw_only=True)
class Orders:
    """What is to be done in each repository. It goes to Temporal, so it holds no key and no credential."""

    plan: str  # its text
    branch: str
    push: bool = False
    trust_project: bool = False
    max_cost: float | None = None  # in dollars, for the whole fleet
    max_turns: int = 50
    model: str | None = None
    thinking: str | None = None
    on_ask: str | None = None

    @property
    def digest(self) -> str:
        return sha256(self.plan.encode()).hexdigest()[:16]


@define
class Row:
    """How one repository stands."""

    address: str
    status: Status = "waiting"
    doing: str = ""  # while it is being worked on
    reasons: list[str] = Factory(list)  # why it needs a person, or why it stopped
    notes: list[str] = Factory(list)
    phases_done: int = 0
    phase_count: int = 0
    finished_plan: str = ""  # the digest of the plan, once every phase of it is done
    commit: str = ""  # the branch's tip; empty if the branch holds no work
    pushed: bool = False  # the remote has that commit
    clone: str = ""  # its folder, if it is kept on this machine
    cost: float = 0.0  # in dollars, over all runs
    spent: float = 0.0  # the latest run's part of that
    has_unpriced_requests: bool = False
    has_no_model: bool = False  # it failed as any other would, as for a wrong key. That stops the fleet.

    def is_done(self, orders: Orders) -> bool:
        """Whether a run with these orders would have nothing to do here."""
        return self.finished_plan == orders.digest and (self.pushed or not orders.push or not self.commit)


@define
class Workflow:
    """Where Temporal runs a fleet."""

    server: str
    id: str
    first_run_id: str
    is_open: bool = True  # as far as this machine knows


@define
class Run:
    """A fleet's latest run."""

    branch: str
    title: str
    digest: str
    addresses: list[str]
    max_cost: float | None = None
    workflow: Workflow | None = None


def fleets_folder(app: App) -> Path:
    return app.state_root / "fleet"


def clones_folder(app: App) -> Path:
    """Beside the loop's working copies. Commands could not read a clone that was among Luxe's guarded records."""
    folder = app.data_dir / "fleet"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class Fleet:
    """This machine's records of one fleet, which is named by its branch."""

    def __init__(self, app: App, branch: str) -> None:
        self._branch, self.name = branch, branch.removeprefix("luxe/").replace("/", "+")
        self.folder = fleets_folder(app) / self.name
        self._latest_file = fleets_folder(app) / _LATEST_FILE

    @classmethod
    def find(cls, app: App, branch: str | None) -> "Fleet":
        """The one with this branch, or else the one that was started last."""
        if not (name := branch or read_json(fleets_folder(app) / _LATEST_FILE).get("branch")):
            raise ConfigError("No fleet has run on this machine. `luxe fleet run PLAN --repos FILE` starts one.")
        fleet = cls(app, branch_named(name))
        if not fleet.run():
            raise ConfigError(f"No fleet has run on branch {name} from this machine.")
        return fleet

    def run(self) -> Run | None:
        run: Run | None = _read(self.folder / "run.json", Run)
        return run

    def save_run(self, run: Run) -> None:
        _write(self.folder / "run.json", run)

    def make_latest(self) -> None:
        write_json(self._latest_file, {"version": VERSION, "branch": self._branch}, private=True)

    def folder_of(self, address: str) -> Path:
        """The folder with a repository's row, its loop's report and its conversations."""
        return self.folder / "repositories" / key_of(address)

    def row(self, address: str) -> Row:
        row: Row = _read(self.folder_of(address) / "row.json", Row) or Row(address)
        row.address = address  # the list may spell it another way now
        return row

    def save_row(self, row: Row) -> None:
        _write(self.folder_of(row.address) / "row.json", row)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / "lock").open("ab") as file:
            for _ in range(10):  # `is_locked` holds it for an instant
                if try_to_lock(file):
                    break
                time.sleep(0.03)
            else:
                raise ConfigError("This fleet is already running. See `luxe fleet status`.")
            yield

    def is_locked(self) -> bool:
        with (self.folder / "lock").open("ab") as file:
            return not try_to_lock(file, shared=True)


def branch_named(name: str) -> str:
    return name if name.startswith("luxe/") else f"luxe/{name}"


def _write(path: Path, value: Run | Row) -> None:
    write_json(path, {"version": VERSION, **unstructure(value)}, private=True)


def _read(path: Path, kind: type) -> Any:
    """None for a file that is missing, or that a power cut has left empty."""
    if not (data := read_json(path)):
        return None
    refuse_newer_format(path, data.get("version", VERSION), VERSION)
    try:
        return structure(data, kind)
    except ValueError as error:
        raise ConfigError(f"{path} is damaged ({error}). Delete it, and run the fleet again.") from None
