"""Keeping the machine from sleeping while a run lasts."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def keep_awake(reason: str) -> Iterator[None]:
    """Hold off sleep. It does nothing on a machine without the means, such as a container.

    The system's program holds its lock for as long as `cat` runs, and `cat` runs until its input closes. Only this
    process has the other end, so the lock goes with it, even after `kill -9`.
    """
    if sys.platform == "darwin":
        inhibitor = ["caffeinate", "-i", "-s"]
    else:
        inhibitor = ["systemd-inhibit", "--what=idle:sleep", "--mode=block", "--who=Luxe", f"--why={reason}"]
    holder, null = None, subprocess.DEVNULL
    with suppress(OSError):
        holder = subprocess.Popen(
            [*inhibitor, "cat"], stdin=subprocess.PIPE, stdout=null, stderr=null, cwd="/", start_new_session=True
        )
    try:
        yield
    finally:
        if holder:
            try:
                holder.communicate(timeout=1)
            except subprocess.TimeoutExpired:  # it is still waiting for the system to answer
                holder.kill()
                holder.wait()
