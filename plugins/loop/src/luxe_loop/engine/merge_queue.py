"""The order in which phases that ran side by side reach the branch.

A phase is merged on top of those ahead of it in the queue, on the bet that they will land. So all are checked at the
same time, and each lands as the very commit that was checked. If one drops out, those behind it join again.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import define

from ..places.branch import OwnBranch
from ..places.place import Landing


@define(eq=False)
class Ticket:
    """One phase's place in the queue."""

    parent: str  # the commit that it was merged with
    commit: str | None  # None if the merge conflicts, and empty if the parent has all its work already
    ahead: "Ticket | None"
    has_landed: asyncio.Future[bool]

    async def bet_holds(self) -> bool:
        """Wait for the phases ahead. True if they have all landed."""
        return not self.ahead or await asyncio.shield(self.ahead.has_landed)


class MergeQueue:
    """The phases that have passed by themselves, and are on their way to the branch."""

    def __init__(self) -> None:
        self._tickets: list[Ticket] = []
        self._joining = asyncio.Lock()

    @asynccontextmanager
    async def joined(self, branch: OwnBranch, landing: Landing, message: str) -> AsyncIterator[Ticket]:
        """Leaving without a call to `landed` is dropping out."""
        async with self._joining:
            ahead = self._tickets[-1] if self._tickets else None
            parent = ahead.commit if ahead and ahead.commit else await branch.tip()
            commit = await branch.merged(landing, parent, message)
            ticket = Ticket(parent, commit, ahead, asyncio.get_running_loop().create_future())
            if commit:
                self._tickets.append(ticket)
        try:
            yield ticket
        finally:
            self.drop_out(ticket)

    def landed(self, ticket: Ticket) -> None:
        ticket.has_landed.set_result(True)
        if ticket in self._tickets:
            self._tickets.remove(ticket)

    def drop_out(self, ticket: Ticket) -> None:
        if not ticket.has_landed.done():
            ticket.has_landed.set_result(False)
        if ticket in self._tickets:
            del self._tickets[self._tickets.index(ticket) :]
