"""`/jobs`: the user's view of the background commands."""

from luxe_core import LuxeError, Session, one_line

from .jobs import Job, Jobs
from .terminal import as_last_shown

_SHOWN_LINES, _LONGEST_LINE = 40, 500
_USAGE = "/jobs N shows a job's output, and /jobs stop N or /jobs stop all ends it."


async def jobs_command(session: Session, argument: str) -> str:
    jobs = {str(number): job for number, job in session.shared(Jobs).by_number.items()}
    match argument.lower().split():
        case [] | ["stop" | "kill", "all"] if not jobs:
            return "There are no background jobs."
        case []:
            return _listing(list(jobs.values()))
        case ["stop" | "kill", "all"]:
            return "\n".join([await _stop(session, job) for job in jobs.values()])
        case ["stop" | "kill", number] if number in jobs:
            return await _stop(session, jobs[number])
        case [number] if number in jobs:
            return _output(session, jobs[number])
    raise LuxeError(f"{_USAGE} The jobs are: {', '.join(jobs) or 'none'}.")


def _listing(jobs: list[Job]) -> str:
    infos = [job.info for job in jobs]
    column = max(len(info.state) for info in infos)
    rows = [f"{info.number}  {info.state:<{column}}  {one_line(info.command, 100)}" for info in infos]
    return "\n".join([*rows, _USAGE])


def _output(session: Session, job: Job) -> str:
    # Masked again once the colour codes are gone, since they can stand in the middle of a secret.
    lines = session.app.mask(as_last_shown(job.recent_output())).splitlines()
    heading = f"Job {job.number}, {job.info.state}: {one_line(job.command, 100)}"
    if len(lines) > _SHOWN_LINES:
        heading += f"\nIts last {_SHOWN_LINES} lines:"
    shown = [f"│ {line[:_LONGEST_LINE]}" for line in lines[-_SHOWN_LINES:]]
    return "\n".join([heading, *(shown or ["It has printed nothing."])])


async def _stop(session: Session, job: Job) -> str:
    was_running = job.is_running
    await job.stop()
    if not was_running:
        return f"Job {job.number} had already ended."
    session.note(f"The user stopped job {job.number}.")
    return f"Stopped job {job.number}: {one_line(job.command, 60)}"
