"""What a job and the child that runs its loop say to each other.

They talk over a socket, one JSON value a line. The child gets its assignment, and then sends:

    took_over  it has taken up the progress that it was given
    doing      what the run is at
    spent      a request's cost
    more       it has used its allowance; the answer is more dollars, or 0
    save       progress to push; the answer says only that it may go on
    ended      the last message

When the parent closes the socket, or dies, the run ends in good order.
"""

import json

from attrs import Factory, frozen

from luxe_core import Json
from luxe_core.checks import Handover

from .records import Orders

LONGEST_MESSAGE = 1 << 28


@frozen
class Assignment:
    """The parent's first message."""

    orders: Orders
    plan_file: str
    state: str | None  # another machine's progress, to go on from
    allowance: float | None  # in dollars; None if there is no budget


@frozen
class Ending:
    """The child's last message."""

    outcome: str  # the loop's, or "refused" if it could not start
    why: str
    handover: Handover | None = None
    report: Json = Factory(dict)
    notes: list[str] = Factory(list)
    has_no_model: bool = False


def as_line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
