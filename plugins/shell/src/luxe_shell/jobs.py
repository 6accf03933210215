"""A session's background commands, and the command that it waits for, which the user may make one of them."""

import asyncio
import time

from luxe_core import JobInfo, Notice, Process, Session, clip, duration, one_line

from .output import MOST_KEPT_BYTES

_RECENT_CHARS = 20_000


class Job:
    """One command in the background. The agent and the user both read its output, and neither takes the other's."""

    def __init__(self, number: int, command: str, process: Process, started: float) -> None:
        self.number, self.command, self.process = number, command, process
        self.was_stopped = False
        self._started = started  # on the monotonic clock
        self._unread = self._recent = ""

    @property
    def is_running(self) -> bool:
        return self.process.code is None

    @property
    def info(self) -> JobInfo:
        if self.is_running:
            state = f"running for {duration(time.monotonic() - self._started)}"
        else:
            state = "stopped" if self.was_stopped else f"exit code {self.process.code}"
        return JobInfo(self.number, self.command, state, self.is_running)

    def take_unread(self) -> str:
        """What the agent has not had yet."""
        self._collect()
        unread, self._unread = self._unread, ""
        return unread

    def recent_output(self) -> str:
        self._collect()
        return self._recent

    def _collect(self) -> None:
        new = self.process.take_output()
        self._unread = clip(self._unread + new, MOST_KEPT_BYTES) if self._unread else new
        self._recent = (self._recent + new)[-_RECENT_CHARS:]

    async def stop(self) -> None:
        """End it, and whatever it has left running."""
        self.was_stopped = self.was_stopped or self.is_running
        await self.process.kill()


class Jobs:
    """A session's background commands. They end with it."""

    def __init__(self, session: Session) -> None:
        self.by_number: dict[int, Job] = {}
        self._session = session
        self._waits: set[asyncio.Future[None]] = set()  # `let_go` settles them

    def add(self, command: str, process: Process, *, moved_after_secs: float | None = None) -> Job:
        number, started = len(self.by_number) + 1, time.monotonic() - (moved_after_secs or 0)
        job = self.by_number[number] = Job(number, self._session.app.mask(command), process, started)
        self._session.exits.push_async_callback(job.stop)
        if self._session.user:
            watching = asyncio.create_task(self._announce_end(job, to_agent_too=moved_after_secs is not None))
            self._session.exits.callback(watching.cancel)
        return job

    async def _announce_end(self, job: Job, to_agent_too: bool) -> None:
        await job.process.wait()
        if job.was_stopped:
            return
        ending = f"Job {job.number} has ended with exit code {job.process.code}"
        self._session.emit(Notice(f"{ending}: {one_line(job.command, 60)}"))
        if to_agent_too:
            self._session.note(f"{ending}. The job tool reads its output.")

    async def attend(self, command: str, process: Process, timeout: float | None) -> Job | None:
        """Wait for a command. If the user lets it go meanwhile, it becomes a job, which has no time limit."""
        began = time.monotonic()
        try:
            was_let_go = await self.wait(process, timeout)
        except BaseException:
            await process.kill()
            raise
        return self.add(command, process, moved_after_secs=time.monotonic() - began) if was_let_go else None

    async def wait(self, process: Process, timeout: float | None) -> bool:
        """True if the wait ended because the user let the command go."""
        let_go = asyncio.get_running_loop().create_future()
        self._waits.add(let_go)
        try:
            return not await process.wait(timeout, unless=let_go) and let_go.done()
        finally:
            self._waits.discard(let_go)

    @property
    def is_attending(self) -> bool:
        return bool(self._waits)

    def let_go(self) -> None:
        while self._waits:
            self._waits.pop().set_result(None)


class JobService:
    """The `BackgroundJobs` service."""

    def jobs(self, session: Session) -> list[JobInfo]:
        return [job.info for job in session.shared(Jobs).by_number.values()]

    async def attend(
        self, session: Session, command: str, process: Process, timeout: float | None = None
    ) -> int | None:
        job = await session.shared(Jobs).attend(command, process, timeout)
        return job.number if job else None

    def is_attending(self, session: Session) -> bool:
        return session.shared(Jobs).is_attending

    def let_go(self, session: Session) -> None:
        session.shared(Jobs).let_go()
