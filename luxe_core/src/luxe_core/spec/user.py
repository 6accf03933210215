"""Questions and approvals: what a frontend implements so that the agent can ask a person."""

from collections.abc import Iterable
from typing import Annotated, Protocol

from ..basics.values import frozen


@frozen
class Option:
    """One answer that a question offers, with a line on why to choose it."""

    label: Annotated[str, "A few words"]
    reason: Annotated[str, "Why choose it"] = ""


@frozen
class Question:
    """Something that the agent or a plugin asks the user."""

    question: str
    options: tuple[Option, ...] = ()
    recommended: str | None = None  # an option's label
    default: str | None = None  # the answer when nobody is there
    multiple: bool = False  # several options may be chosen
    free_text: bool = True  # the user may type an answer of their own
    consent: bool = False  # an option starts work or grants a right, so no single key or stray text may choose it
    document: str = ""  # Markdown that the question is about, which stays in view while it is asked
    document_file: str = ""  # the full path of the file that holds it, if the user may edit that before answering


@frozen
class Grant:
    """An answer to an approval that allows later calls too."""

    label: str
    covers: str  # which calls, in a few words
    is_for_session: bool = False  # it takes the place of allowing just the same call for the session


@frozen
class Approval:
    """A call that waits for a yes. `preview` is the diff or the command."""

    tool: str
    summary: str
    reason: str
    preview: str
    grants: tuple[Grant, ...] = ()  # to offer beside a plain yes and no

    def choices(self) -> dict[Option, "Decision"]:
        """The answers to offer. Once, for the session and no always come first, so their numbers never change."""
        same_call = {Option("Allow for this session", "This command or this file"): Decision(True, for_session=True)}
        for_session = _granting(grant for grant in self.grants if grant.is_for_session) or same_call
        lasting = _granting(grant for grant in self.grants if not grant.is_for_session)
        return {Option("Allow once"): Decision(True), **for_session, Option("Refuse"): Decision(False), **lasting}


def _granting(grants: Iterable[Grant]) -> dict[Option, "Decision"]:
    return {Option(grant.label, grant.covers): Decision(True, grant=grant) for grant in grants}


@frozen
class Decision:
    """The user's answer to an `Approval`."""

    allowed: bool
    for_session: bool = False  # the same call is allowed again without asking
    reason: str = ""  # goes to the agent with a refusal
    grant: Grant | None = None  # one of the approval's


class User(Protocol):
    """The person behind a frontend."""

    async def ask(self, question: Question) -> tuple[str, ...]:
        """The chosen labels, or the user's own words. Empty if they dismissed the question."""

    async def approve(self, approval: Approval) -> Decision:
        """Whether the call may run."""
