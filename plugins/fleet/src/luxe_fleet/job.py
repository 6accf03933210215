"""One repository, from its clone to its row."""

import asyncio
import json
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from attrs import evolve

from luxe_core import (
    App,
    Json,
    LuxeError,
    explain,
    in_thread,
    one_line,
    structure,
    try_to_lock,
    unstructure,
    write_file,
)
from luxe_core.checks import Handover

from .budget import OUT_OF_MONEY
from .clone import BranchInTheWay, Clone, Declined, Overtaken, RemoteError
from .messages import LONGEST_MESSAGE, Assignment, Ending, as_line
from .network import environment_for_the_agent
from .records import Fleet, Orders, Row, Status
from .removing import keep_conversations, remove_home

_GRACE_SECS = 12  # for a run that is told to stop; a command has 20 s to end after a signal
_MOST_REASONS, _REASON_CHARS = 5, 500
_STATUS_OF: dict[str, Status] = {"paused": "attention", "refused": "attention", "stopped": "stopped"}


class Job:
    """The work on one repository, in the folder `home`. It keeps `row` up to date, and calls `on_change` with it.

    `allow_more` is told what the repository has spent in this run of the fleet, and answers as `Budget.allow_more`.
    A job that `is_on_a_worker` stops when it cannot push, since the next attempt may be on another machine.
    """

    def __init__(
        self,
        app: App,
        orders: Orders,
        row: Row,
        home: Path,
        *,
        on_change: Callable[[Row], None],
        allow_more: Callable[[float], Awaitable[float]],
        url: str | None = None,
        is_on_a_worker: bool = False,
    ) -> None:
        self._app, self._orders, self.row, self._home = app, orders, row, home
        self._on_change, self._allow_more, self._is_on_a_worker = on_change, allow_more, is_on_a_worker
        self._clone = Clone(home, row.address, url or row.address, orders.branch)
        self._records_folder = Fleet(app, orders.branch).folder_of(row.address)
        self._is_stopping = False
        self._lost_remote: RemoteError | None = None  # why the run was told to stop, if that was for a push
        self.is_worth_retrying = False

    async def do(self) -> None:
        """Whatever goes wrong is put in the row. Cancelling ends the run in good order, and pushes what it did."""
        row = self.row
        row.status, row.reasons, row.notes, row.finished_plan = "working", [], [], ""
        row.has_no_model = False
        try:
            await self._work()
        except asyncio.CancelledError:
            if row.status == "working":
                self._conclude("stopped", "The fleet was stopped.")
            raise
        except BranchInTheWay as error:
            self._conclude("attention", str(error))
        except Exception as error:
            may_pass = isinstance(error, RemoteError | ChildProcessError)
            self.is_worth_retrying = may_pass and not isinstance(error, Declined)
            self._conclude("failed", self._app.report(error), *row.reasons)
        finally:
            row.doing = ""
            await self._tidy_up()
            self._on_change(row)

    def _conclude(self, status: Status, *reasons: str) -> None:
        self.row.status, self.row.reasons = status, [self._as_one_line(reason) for reason in reasons[:_MOST_REASONS]]
        if len(reasons) > _MOST_REASONS:
            self.row.reasons.append(f"And {len(reasons) - _MOST_REASONS} more, in the loop's own report.")

    def _as_one_line(self, text: str) -> str:
        return one_line(self._app.mask(text), _REASON_CHARS)

    def _set_doing(self, text: str) -> None:
        self.row.doing = text
        self._on_change(self.row)

    async def _work(self) -> None:
        allowance = None if self._orders.max_cost is None else await self._allow_more(self.row.spent)
        if allowance == 0:
            self._conclude("stopped", OUT_OF_MONEY)
            return
        self._set_doing("cloning")
        self._home.mkdir(parents=True, exist_ok=True)
        with (self._home / "lock").open("ab") as lock:
            while not try_to_lock(lock):  # the child of a parent that was killed takes a moment to end
                await asyncio.sleep(0.1)
            if recorded := await self._clone.bring_up_to_date():
                self.row.cost = max(self.row.cost, recorded.cost)
            notes = await self._clone.fetch_submodules(is_trusted=self._orders.trust_project)
            self.row.notes = [self._as_one_line(note) for note in notes[:_MOST_REASONS]]
            plan_file = self._home / "plan.md"
            write_file(plan_file, self._orders.plan)
            self._set_doing("starting")
            state = recorded.state if recorded else None
            await self._run_child(Assignment(self._orders, str(plan_file), state, allowance), lock)

    # The child

    async def _run_child(self, assignment: Assignment, lock: IO[bytes]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            process = self._start_child(theirs.fileno(), lock.fileno())
        reader, writer = await asyncio.open_connection(sock=ours, limit=LONGEST_MESSAGE)
        writer.write(as_line(unstructure(assignment)))
        serving = asyncio.create_task(self._serve(reader, writer))
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            self._tell_to_stop(writer)
            with suppress(TimeoutError, LuxeError, OSError):
                await asyncio.wait_for(serving, _GRACE_SECS)
            raise
        finally:
            writer.close()
            await in_thread(lambda: _wait_for_end(process))

    def _start_child(self, connection: int, lock: int) -> subprocess.Popen[bytes]:
        """Not through `app.runner`, which is for an agent's commands: this one needs the providers' keys."""
        orders = self._orders
        argv = [sys.executable, "-P", "-m", "luxe_core", "fleet", "child", str(connection)]
        flags = {"--model": orders.model, "--thinking": orders.thinking, "--on-ask": orders.on_ask}
        argv += [f"{flag}={value}" for flag, value in flags.items() if value]
        if orders.trust_project:
            argv.append("--trust-project")
        with (self._home / "output.log").open("wb") as output:
            return subprocess.Popen(
                argv,
                cwd=self._clone.folder,
                env=environment_for_the_agent(self.row.address),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=(connection, lock),
                start_new_session=True,  # ctrl+c is for the parent, which passes it on
            )

    def _tell_to_stop(self, writer: asyncio.StreamWriter) -> None:
        self._is_stopping = True
        with suppress(OSError):
            writer.write_eof()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while (line := await reader.readline()).endswith(b"\n"):
                message = json.loads(line)
                if message["type"] == "ended":
                    return await self._take_ending(structure(message["value"], Ending))
                try:
                    answer = await self._handle(message)
                except RemoteError as error:
                    self._lost_remote = error
                    self._tell_to_stop(writer)
                    continue
                if answer is not None and not self._is_stopping:
                    writer.write(as_line(answer))
        output = (self._home / "output.log").read_text(errors="replace")
        last_words = output.strip().rpartition("\n")[2].removeprefix("luxe: ")
        raise ChildProcessError(0, f"Its run ended abruptly. {last_words or 'It may have been killed.'}")

    async def _handle(self, message: Json) -> float | None:
        """Returns the answer, if one is due."""
        row, value = self.row, message["value"]
        match message["type"]:
            case "took_over":
                await self._clone.keep_record()
            case "doing":
                self._set_doing(value)
            case "spent":
                row.cost, row.spent = row.cost + (value or 0), row.spent + (value or 0)
                row.has_unpriced_requests |= value is None
                self._on_change(row)
            case "more" if not self._is_stopping:
                return await self._allow_more(row.spent)
            case "save":
                await self._save(structure(value, Handover), is_last=False)
                return 0
        return None

    # What it has done

    async def _save(self, handover: Handover, *, is_last: bool) -> None:
        """On one machine the work goes on after a failed push, since the clone keeps it for a later one."""
        row, clone = self.row, self._clone
        row.phases_done, row.phase_count, row.commit = handover.phases_done, handover.phase_count, handover.tip
        try:
            if self._orders.push and not self._lost_remote:
                await self._push(handover)
        except RemoteError as error:
            if is_last or self._is_on_a_worker or isinstance(error, Overtaken):
                raise
        finally:
            row.pushed = clone.is_pushed(handover.tip)
            self._on_change(row)

    async def _push(self, handover: Handover) -> None:
        """The branch with its record. On one machine the branch goes alone if the remote has never taken one."""
        try:
            # The child does not know the credentials of the list, or of Temporal.
            state = json.dumps(self._app.secrets.mask_json(json.loads(handover.state)))
            await self._clone.push(evolve(handover, state=state), self.row.cost)
        except Overtaken:
            raise
        except RemoteError:
            if self._is_on_a_worker or self._clone.has_a_record_on_the_remote:
                raise
            if handover.tip:
                await self._clone.push_branch_alone(handover.tip)

    async def _take_ending(self, ending: Ending) -> None:
        row, phases = self.row, ending.report.get("phases", [])
        row.notes += [self._as_one_line(note) for note in ending.notes]
        row.has_no_model = ending.has_no_model
        attention = [f"Phase {phase['label']}: {text}" for phase in phases for text in phase["attention"]]
        if ending.report:
            write_file(
                self._records_folder / "report.md", self._app.mask(f"{ending.report['markdown']}\n"), private=True
            )
        if ending.handover:
            await self._save(ending.handover, is_last=True)
        if self._lost_remote:
            raise self._lost_remote
        if ending.outcome == "finished":
            without_doubts: Status = "verified" if ending.report["all_verified"] else "accepted"
            self._conclude("attention" if attention else without_doubts, *attention)
            row.finished_plan = self._orders.digest
        elif ending.outcome == "paused" and ending.report["parked"] and not ending.report["working"]:
            self._conclude("attention", *attention)
        else:
            self.is_worth_retrying = ending.outcome == "interrupted"
            self._conclude(_STATUS_OF.get(ending.outcome, "failed"), ending.why.removeprefix("failed: "), *attention)

    async def _tidy_up(self) -> None:
        """A clone stays while this machine may need it to go on, or while it holds work that is nowhere else."""
        clone = self._clone
        # What needs attention may be work that no commit could take, such as a change inside a submodule.
        is_settled = self.row.status in ("verified", "accepted")
        is_delivered = self._orders.push and is_settled and clone.is_all_on_the_remote
        is_spare = self._is_on_a_worker or is_delivered or not clone.folder.exists()
        self.row.clone = "" if is_spare else str(clone.folder)
        if is_spare:
            try:
                keep_conversations(clone.folder / ".luxe/sessions", self._records_folder / "sessions")
                await remove_home(self._app, self._home)
            except (LuxeError, OSError) as error:
                self._app.warn(f"A clone could not be removed: {explain(error)}")


def _wait_for_end(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(_GRACE_SECS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
