"""A conversation with an agent: what frontends, plugins and programs all drive."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

import attrs

from ..basics.data import Json, structure, unstructure
from ..basics.errors import LuxeError, explain
from ..basics.text import plural
from ..spec import hooks
from ..spec.contributions import SlashCommand
from ..spec.effects import Action, Effect, Mode, Verdict, strictest
from ..spec.events import Compacted, Entry, Event, ModeChanged, Notice, Rewound, Spent, TurnEnded, without_rewound
from ..spec.messages import AssistantMessage, Image, Message, ToolCall, ToolResult, Usage, UserMessage
from ..spec.models import Model
from ..spec.services import SessionArchive
from ..spec.settings import S, Settings, key_of
from ..spec.tools import Tool
from ..spec.user import Question, User
from ..system.workspace import Workspace
from .approvals import Approvals, check_entry
from .history import History
from .inbox import Inbox
from .requests import reply_aside
from .rounds import run_aside
from .selection import ModelSelection, Pick
from .state import SessionState
from .turn import Turn, ended, ended_by, pass_on_cancellation

if TYPE_CHECKING:
    from ..host.app import App

T = TypeVar("T")

_CLOSING_GRACE_SECS = 15


class Session:
    """One conversation, made by `App.open_session`. What it stores changes only through the events that it emits."""

    def __init__(
        self,
        app: App,
        state: SessionState,
        *,
        mode: Mode,
        pick: Pick,
        overrides: Mapping[str, Any],
        parent: Session | None,
        user: User | None,
    ) -> None:
        self.app = app  # as seen from this session's workspace
        self.parent = parent  # which holds it to its own mode, and pays for it
        self.user = user  # None when nobody is there
        self.tools: dict[str, Tool] = {}  # all that it accepts; `history.tools` are those that it offers
        # The calls that the user has allowed for the session, by tool and effects, each with its summary.
        self.approved_calls: dict[tuple[str, tuple[Effect, ...]], str] = {}
        self.exits = AsyncExitStack()  # unwound when it closes
        self.doing = ""  # see `busy_with`
        self._state, self._mode, self._overrides = state, mode, dict(overrides)
        self.selection = ModelSelection(self, pick, state.last_model)  # which model it is on
        self._inbox = Inbox(first_moment="resume" if state.id else "start")
        self._approvals = Approvals(self)
        self._listeners: list[Callable[[Event], None]] = []
        self._shared: dict[Callable[[Session], Any], Any] = {}
        self._work: asyncio.Task[TurnEnded] | None = None
        self._stopping: str | None = None
        self._is_closed = False

    # What it is

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def workspace(self) -> Workspace:
        return self.app.current_workspace

    @property
    def history(self) -> History:
        """The conversation as the model sees it. Only read it: it changes through events."""
        return self._state.history

    @property
    def model(self) -> Model:
        """The model of the next request. Raises `ConfigError` while `selection.name` is None."""
        return self.selection.model

    @property
    def thinking(self) -> str | None:
        """The thinking level of the next request, or None if it names none."""
        return self.selection.thinking

    @property
    def ledger(self) -> Mapping[str, Spent]:
        """What it and its children have spent, by model."""
        return self._state.ledger

    def usage(self) -> Json:
        """The ledger's totals, as a run's JSON result gives them."""
        total = sum(self.ledger.values(), Spent("", Usage(), cost=0.0, calls=0))
        return {**unstructure(total.usage), "total": total.usage.total, "requests": total.calls, "cost": total.cost}

    # Running turns

    async def send(self, prompt: str, images: Iterable[Image] = (), typed: str = "") -> TurnEnded:
        """Run a turn, and any that follow from it. Failures are in the result; they are not raised.

        If the prompt holds attachments, `typed` is what the user wrote beside them, for titles.
        """
        return await self._exclusively(lambda: self._turns(UserMessage(prompt, tuple(images), typed=typed)))

    async def submit(self, line: str, images: Iterable[Image] = (), typed: str = "") -> TurnEnded:
        """Like `send`, for what the user typed: it may be a slash command, whose answer is a `Notice`."""
        first_word, *rest = line.split(maxsplit=1) or [""]
        command = self.app.slash_commands.get(first_word[1:].lower()) if first_word.startswith("/") else None
        if not command:
            return await self.send(line, images, typed)
        argument = "".join(rest).strip()
        self._warn_of_namesakes(command.name)
        if command.instant and self.busy:
            return await self._run_command(command, argument, beside_a_turn=True)
        return await self._exclusively(lambda: self._run_command(command, argument, beside_a_turn=False))

    async def try_again(self) -> TurnEnded:
        """Go on with a turn that failed or was stopped, from where it got to. Raises `LuxeError` if there is none."""
        if unsent := self._inbox.unsent:
            return await self.send(unsent.text, unsent.images, unsent.typed)
        match self.history.messages:
            case [*_, AssistantMessage(stop="refusal" | "cancelled" | "length")]:
                return await self.send("Go on.")
            case [] | [*_, AssistantMessage()]:
                raise LuxeError("There is nothing to try again.")
        return await self._exclusively(lambda: self._turns(None))

    async def stream(self, prompt: str, images: Iterable[Image] = ()) -> AsyncIterator[Event]:
        """Send a prompt and yield the events that follow. Leaving the loop early cancels the turn."""
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        unsubscribe = self.subscribe(queue.put_nowait)
        task = asyncio.create_task(self.send(prompt, images))
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield event
            await task
        finally:
            unsubscribe()
            task.cancel()

    def _warn_of_namesakes(self, name: str) -> None:
        """The user may have meant a command of their own, which had to take a spare name such as `user:NAME`."""
        for other in self.app.slash_commands.values():
            has_given_way = other.name == other.spare_name
            if has_given_way and other.name.partition(":")[2] == name:
                self.app.warn(f"/{name} is taken, so your own command of that name is /{other.name}.")

    async def _run_command(self, command: SlashCommand, argument: str, beside_a_turn: bool) -> TurnEnded:
        try:
            answer = await command.run(self, argument) or ""
        except Exception as error:
            end = ended_by(error, self)
            self.emit(Notice(end.detail, "warning") if beside_a_turn else end)
            return end
        follow_ups = self._inbox.follow_ups
        if answer:
            self.emit(Notice(answer, is_result=not follow_ups))
        if follow_ups and not beside_a_turn:
            return await self._turns(UserMessage(follow_ups.pop(0)))
        return ended("done", answer)

    async def _turns(self, prompt: UserMessage | None) -> TurnEnded:
        while True:
            self._stopping = None
            end = await Turn(self, self._state, self._inbox, self._approvals).run(prompt)
            self._inbox.turn_ended()
            if end.reason not in ("done", "tool") or not self._inbox.follow_ups:
                return end
            prompt = UserMessage(self._inbox.follow_ups.pop(0))

    async def _exclusively(self, work: Callable[[], Awaitable[TurnEnded]]) -> TurnEnded:
        if self._is_closed:
            raise LuxeError(f'This session is closed. Go on with open_session(resume="{self.id}").')
        if self._work:
            raise LuxeError("This session is in the middle of a turn. Steer it, or cancel it first.")
        self._work = asyncio.ensure_future(work())
        try:
            end = await self._work
        except asyncio.CancelledError:
            end = ended("cancelled", detail="Stopped.")
            self.emit(end)
        finally:
            self._work = None
            self._inbox.follow_ups.clear()
        pass_on_cancellation()  # the turn absorbs one in order to end tidily, but one aimed at our caller goes on up
        return end

    # Acting on a running turn

    @property
    def busy(self) -> bool:
        """Whether a turn or a slash command is running."""
        return self._work is not None

    def cancel(self) -> None:
        """End the turn now, with its stream, commands and child sessions. Nothing is undone."""
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def stop(self, why: str) -> None:
        """Let the running calls finish, and end the turn before its next request."""
        self._stopping = why

    @property
    def stopping(self) -> str | None:
        """Why the turn will end before its next request, once `stop` was called."""
        return self._stopping

    def steer(self, text: str) -> None:
        """Give the running turn a message from the user, at its next step."""
        self._inbox.steering.append(text)

    def follow_up(self, prompt: str) -> None:
        """Run another turn after this one, or after this slash command."""
        self._inbox.follow_ups.append(prompt)

    def take_waiting(self) -> tuple[list[str], list[str]]:
        """Withdraw the steering and the follow-ups that have not been sent, for a frontend that orders them itself."""
        inbox = self._inbox
        steering, follow_ups = inbox.steering[:], inbox.follow_ups[:]
        inbox.steering.clear()
        inbox.follow_ups.clear()
        return steering, follow_ups

    @contextmanager
    def busy_with(self, words: str) -> Iterator[None]:
        """Say in a few words what a slow step is, when no event shows it. Frontends read them from `doing`."""
        before, self.doing = self.doing, words
        try:
            yield
        finally:
            self.doing = before

    # Talking to the model

    def note(self, text: str) -> None:
        """Tell the model something with the next request."""
        self._inbox.note(text)

    def compact(self, summary: str, kept: int) -> None:
        """Replace all but the last `kept` messages, which must not start with a tool result."""
        self.emit(Compacted(self.app.mask(summary), kept))
        self._inbox.history_was_compacted()

    def rewind(self, turns: int = 1) -> None:
        """Take the user's last messages out of the conversation, with all that followed. Files stay as they are.

        The session is built again from its log, as on a resume, so this reaches back past a compaction too.
        """
        if self.busy:
            raise LuxeError("This session is in the middle of a turn. Stop it first.")
        if not (archive := self.app.service(SessionArchive)):
            raise LuxeError("This session is not stored, so it cannot be rewound.")
        records, event = archive.records(self.id) if self.history.messages else (), Rewound(turns)
        if not 0 < turns <= sum(isinstance(record, UserMessage) for record in records):
            raise LuxeError(f"This session cannot go back by {plural(turns, 'message')}.")
        self._state = SessionState(without_rewound([*records, event]))
        self._inbox.history_was_rewound(to_the_start=not self.history.messages)
        self.emit(event)

    async def make_room(self) -> bool:
        """Ask the plugins to shorten the history. True if one did."""
        return any(await self.app.plugins.call_async(hooks.luxe_overflow, session=self))

    async def complete(self, messages: Sequence[Message], *, max_tokens: int | None = None) -> AssistantMessage:
        """A reply on the side, such as a summary: billed here, not added to history, and with no tool calls."""
        return await reply_aside(self, messages, max_tokens)

    async def use_tool(self, name: str, arguments: Json) -> ToolResult:
        """Call a tool between turns, under the rules, hooks and masking of the model's calls. History is left alone."""
        await self.selection.prepare()
        return await run_aside(self, self._approvals, ToolCall("aside", name, arguments))

    # Rights

    @property
    def mode(self) -> Mode:
        return self._mode

    def set_mode(self, name: str) -> None:
        """Switch, on the user's word. Raises `ConfigError` if the mode is unknown or refuses entry."""
        mode = self.app.mode(name)
        check_entry(self, mode)
        self._mode = mode
        self.emit(ModeChanged(mode.name))
        if self.busy:
            self._inbox.declare(mode)

    @property
    def confined(self) -> bool:
        """Whether its commands run under the workspace's `Confinement`."""
        return self.mode.guarded or bool(self.parent and self.parent.confined)

    def judge(self, tool: str, effects: Iterable[Effect]) -> Verdict:
        """The strictest verdict of the plugins, under this session's mode and under each parent's."""
        effects = tuple(effects)
        verdicts = []
        holder: Session | None = self
        while holder:
            # The plugins judge in this session's workspace, which need not be its parent's.
            verdicts.append(self.app.judge(Action(tool, effects, holder.mode, holder)))
            holder = holder.parent
        return strictest(verdicts)

    async def ask(self, question: Question) -> tuple[str, ...]:
        """Ask the user. With nobody there, the answer is the default, else the recommended option, else empty."""
        return await self._approvals.ask(question)

    # Settings and state

    def settings(self, kind: type[S]) -> S:
        """The workspace's settings, under those that this session and its parents were opened with."""
        values = self.app.settings(kind)
        overrides = self._all_overrides()
        if not overrides:
            return values
        keys = {name: key_of(kind, name) for name in attrs.fields_dict(kind)}
        changes = {name: overrides[key] for name, key in keys.items() if key in overrides}
        return attrs.evolve(values, **changes) if changes else values  # type: ignore[misc]

    def overridden(self, kind: type[Settings], name: str) -> bool:
        """Whether this session, or a parent, was opened with its own value for a setting."""
        return key_of(kind, name) in self._all_overrides()

    def _all_overrides(self) -> dict[str, Any]:
        return self.parent._all_overrides() | self._overrides if self.parent else self._overrides

    def put(self, value: attrs.AttrsInstance, key: str = "") -> None:
        """Store a value that survives a resume, in place of the last one of its class with this `key`.

        Classes are told apart by module and name. To be free to move one, give it a `stored_as` class variable.
        A rewind brings back the value of that time, unless the class variable `outlasts_rewind` is true.
        """
        owner, full_key = Entry.names(type(value), key)
        data = unstructure(value)
        try:
            json.dumps(data)
        except TypeError as error:
            raise TypeError(f"{owner} cannot be stored. Use attrs classes of plain values: {error}") from None
        self.emit(Entry(full_key, data, owner, getattr(value, "outlasts_rewind", False)))

    def get(self, kind: type[T], key: str = "") -> T | None:
        """The last value of a class that was `put` with this `key`."""
        owner, full_key = Entry.names(kind, key)
        entries = self._state.entries
        value: T | None = None
        if (owner, full_key) in entries:
            value = structure(entries[owner, full_key], kind)
        elif ("", full_key) in entries:  # from a log that named no owners, so it may be another plugin's
            with suppress(ValueError):
                value = structure(entries["", full_key], kind)
        return value

    def shared(self, factory: Callable[[Session], T]) -> T:
        """`factory(session)`, made once: a plugin's state for as long as this session is open."""
        if factory not in self._shared:
            self._shared[factory] = factory(self)
        value: T = self._shared[factory]
        return value

    # Events

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Call `listener` with each event from now on. Returns the function that stops it."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def emit(self, event: Event) -> None:
        """Take in an event, and pass it to the plugins and the listeners."""
        self._state.apply(event)
        self.app.plugins.notify(hooks.luxe_event, session=self, event=event)
        for listener in self._listeners[:]:
            try:
                listener(event)
            except Exception as error:
                self.app.warn(f"A listener failed: {explain(error)}", error)
        if self.parent and isinstance(event, Spent):
            self.parent.emit(event)

    # Closing

    async def close(self) -> None:
        """Cancel any turn, tell the plugins, and unwind `exits`. Closing again does nothing."""
        if self._is_closed:
            return
        self._is_closed = True
        async with self.exits:
            if work := self._work:
                self.cancel()
                await asyncio.wait([work], timeout=_CLOSING_GRACE_SECS)
            _, refusals = await self.app.plugins.call_all(hooks.luxe_session_closed, session=self)
            for refusal in refusals:
                self.app.warn(f"Plugin {refusal.plugin}: {refusal}")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
