"""The input that another program pipes in."""

import select
import sys

from luxe_core import App, ConfigError, in_thread

_LIMIT_MB = 10
_LIMIT_BYTES = _LIMIT_MB * 10**6
_FIRST_BYTE_SECS = 3


async def read_piped_input(app: App, *, required: bool) -> str:
    """All that is piped in, however slowly it comes once it has begun.

    Many programs start a child with an open pipe that they never write to. So unless the input is `required`,
    a pipe that stays silent for the first few seconds counts as empty.
    """
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not await in_thread(_begins_in_time):
        if not required:
            app.warn(
                f"Nothing was piped in for {_FIRST_BYTE_SECS} s, so this run goes on without piped input. "
                "To wait for it, add --wait-for-input. To start at once, add </dev/null."
            )
            return ""
        app.warn("Waiting for piped input.")
    data = await in_thread(_read_to_end)
    if len(data) > _LIMIT_BYTES:
        raise ConfigError(f"Piped input is over {_LIMIT_MB} MB. Save it, and name the file instead.")
    return data.decode("utf-8-sig", errors="replace")


def _begins_in_time() -> bool:
    """Whether the first byte, or the end of the input, arrives soon."""
    readable, _, _ = select.select([sys.stdin], [], [], _FIRST_BYTE_SECS)
    return bool(readable)


def _read_to_end() -> bytes:
    # Not sys.stdin's own buffer: a thread left blocked in that would crash Python's exit.
    with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
        return pipe.read(_LIMIT_BYTES + 1)
