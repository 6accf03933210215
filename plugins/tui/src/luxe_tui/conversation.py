"""The session behind the screen: what the user sends, in which order, and the move to another session."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from luxe_core import (
    App,
    BackgroundJobs,
    Event,
    Handoff,
    Image,
    JobInfo,
    LuxeError,
    Note,
    Notice,
    Record,
    Session,
    SessionChanges,
    SessionStore,
    SlashCommand,
    TurnEnded,
    User,
    UserMessage,
    in_thread,
    plural,
)

from .cards import WelcomeCard
from .composing.excerpts import Excerpt, attach
from .feed import Feed
from .own_command import command_card, run_own_command


class Typed(NamedTuple):
    """Something to send: a message, a `/command` or a `!command`."""

    text: str
    images: tuple[Image, ...] = ()
    by_plugin: bool = False  # a plugin wrote it, so it is a message however it begins
    excerpts: tuple[Excerpt, ...] = ()  # read when it is sent
    own_words: str = ""  # the text without what was pasted

    @classmethod
    def command(cls, name: str, argument: str = "") -> "Typed":
        return cls(f"/{name} {argument}".rstrip())


class Waiting(NamedTuple):
    """Something of the user's that has not gone yet."""

    text: str
    is_steering: bool

    @property
    def when(self) -> str:
        return "at the next step" if self.is_steering else "when this ends"


TRY_AGAIN = Typed("/retry")  # stands for going on with the last turn


class View(Protocol):
    """What a conversation needs of the screen."""

    def show(self, event: Event | None = None) -> None:
        """Something has changed, through this event if there is one."""

    def give_back(self, text: str) -> None:
        """Put what was typed but not sent back in the composer."""

    def finished(self, seconds: float) -> None:
        """All the work is done, and took so long."""


class Conversation:
    """The session that is on the screen, and all that waits to be sent to it."""

    session: Session
    feed: Feed

    def __init__(self, app: App, user: User, view: View) -> None:
        self._app, self._user, self._view = app, user, view
        self.steered: list[str] = []  # waits for the turn's next step
        self.queued: list[Typed] = []  # waits for the turn's end
        self.started = 0.0  # when the present work began, on the monotonic clock
        self.has_failed = False  # the model's service failed in the last turn, which can be tried again
        self._model: str | None = None
        self._thinking: str | None = None
        self._work: asyncio.Task[None] | None = None
        self._cancel_work: Callable[[], object] = lambda: None
        self._handoff: Handoff | None = None  # the move to another session that this turn has asked for
        self._follow_ups: list[str] = []  # what plugins want sent after this turn
        self._unsent: Typed | None = None  # the user's message, until the session has taken it
        self._in_turn = False  # the agent is at work, and so can be steered

    async def open(self, resume: str | None = None, mode: str | None = None) -> None:
        """Go on in another session. If it cannot be opened, the present one stays."""
        app = self._app
        store = app.service(SessionStore) if resume else None
        # History forgets what a compaction replaced; the records do not.
        records = list(store.load(resume)) if store and resume else []
        session = await app.open_session(
            user=self._user, resume=resume, mode=mode, model=self._model, thinking=self._thinking
        )
        previous, running_jobs = getattr(self, "session", None), self.running_jobs
        self.session = session
        self.show_past(records)
        session.subscribe(self._take)
        if previous:
            await previous.close()
            self._view.show()
        if running_jobs:
            self.tell(f"Ended the last session's {plural(running_jobs, 'background job')}.")

    def show_past(self, records: Iterable[Record]) -> None:
        """Put these records on the screen, in place of what is there."""
        self.feed = Feed(self.session)
        self.feed.add(WelcomeCard(self._app.workspace))
        self.feed.replay(records)
        self.has_failed = False

    def choose(self, *, model: str | None = None, thinking: str | None = None) -> None:
        """Set the model or the thinking level, here and in later sessions."""
        self.session.selection.choose(model, thinking)
        self._model, self._thinking = model or self._model, thinking or self._thinking

    @property
    def chosen(self) -> tuple[str | None, str | None]:
        """The model and the thinking level, as far as the user has chosen them since the app opened."""
        return self._model, self._thinking

    @property
    def lasting_mode(self) -> str | None:
        """The mode for a session that follows this one. A mode without guards must be chosen anew."""
        mode = self.session.mode
        return mode.name if mode.guarded else None

    @property
    def busy(self) -> bool:
        return self._work is not None

    def refuse_if_busy(self) -> None:
        if self.busy:
            raise LuxeError("Stop this turn first, with esc.")

    @property
    def has_waiting(self) -> bool:
        """Unlike `waiting`, this counts what plugins have queued."""
        return bool(self.steered or self.queued)

    @property
    def waiting(self) -> list[Waiting]:
        """In the order in which they will go."""
        queued = [Waiting(typed.text, is_steering=False) for typed in self.queued if not typed.by_plugin]
        return [*(Waiting(text, is_steering=True) for text in self.steered), *queued]

    def withdraw(self, message: Waiting) -> bool:
        """Drop a message that waits. False if it has gone already."""
        if message not in self.waiting:
            return False
        if message.is_steering:
            self.steered.remove(message.text)
            self._unsteer(message.text)
        else:
            self.queued.remove(next(typed for typed in self.queued if typed.text == message.text))
        self._view.show()
        return True

    def take_back(self, message: Waiting) -> bool:
        """Withdraw a message to the composer. False if it has gone already."""
        if was_waiting := self.withdraw(message):
            self._view.give_back(message.text)
        return was_waiting

    def _unsteer(self, text: str) -> None:
        steering, follow_ups = self.session.take_waiting()
        with suppress(ValueError):
            steering.remove(text)
        for other in steering:
            self.session.steer(other)
        for prompt in follow_ups:
            self.session.follow_up(prompt)

    @property
    def _job_service(self) -> BackgroundJobs | None:
        """Not looked up, and so not loaded, before there can be a job."""
        return self._app.service(BackgroundJobs) if self.started else None

    @property
    def jobs(self) -> Sequence[JobInfo]:
        return self._job_service.jobs(self.session) if self._job_service else ()

    @property
    def running_jobs(self) -> int:
        return sum(job.is_running for job in self.jobs)

    @property
    def awaits_command(self) -> bool:
        """Whether the work is held up by a command that could run on in the background."""
        return bool(self._job_service and self._job_service.is_attending(self.session))

    def let_command_go(self) -> None:
        if self._job_service:
            self._job_service.let_go(self.session)

    def tell(self, text: str, *, warning: bool = False) -> None:
        self._take(Notice(text, "warning" if warning else "info"))

    def is_message(self, typed: Typed) -> bool:
        """Whether it is for the agent, and not a command."""
        if typed is TRY_AGAIN:
            return False
        return typed.by_plugin or not (typed.text.startswith("!") or self._slash_command(typed))

    def _slash_command(self, typed: Typed) -> SlashCommand | None:
        if typed.by_plugin or not typed.text.startswith("/"):
            return None
        name = typed.text.split()[0].removeprefix("/")
        return self._app.slash_commands.get(name.lower())

    async def send(self, typed: Typed, *, later: bool = False) -> None:
        """Now, if that can be done; else at the turn's next step, or after it. With `later`, after it in any case."""
        command = self._slash_command(typed)
        can_steer = self.is_message(typed) and not (typed.images or typed.excerpts)  # steering is only words
        if command and command.instant and self.session.busy and not later:
            await self.session.submit(typed.text)
        elif self._in_turn and can_steer and not later:
            self.steered.append(typed.text)
            self.session.steer(typed.text)
        else:
            self.queued.append(typed)
            if not self._work:
                self.started, self._work = time.monotonic(), asyncio.create_task(self._drain())
        self._view.show()

    def stop(self) -> None:
        self._give_back_all([typed.text for typed in self.queued if not typed.by_plugin])
        self.queued.clear()
        self._cancel_work()

    async def recount_files(self) -> None:
        """Edits are counted as they happen, but what commands and undo have done must be asked for."""
        from .diffs.files import count_by_file

        feed, changes = self.feed, self._app.service(SessionChanges)
        if not changes:
            return
        with suppress(LuxeError, OSError):
            diff = await changes.diff(self.session, renames=True)
            files = await in_thread(lambda: count_by_file(diff))  # a command may have made a huge one
            if not self.busy:
                feed.files = files
                self._view.show()

    async def close(self) -> None:
        if work := self._work:
            self.queued.clear()
            work.cancel()
            await asyncio.wait([work])

    async def _drain(self) -> None:
        try:
            while self.queued:
                await self._run(self.queued.pop(0))
        finally:
            self._work = None
            self._view.show()
        self._view.finished(time.monotonic() - self.started)

    async def _run(self, typed: Typed) -> None:
        try:
            if typed.text.startswith("!") and not typed.by_plugin:
                await self._run_own_command(typed.text.removeprefix("!").strip())
            elif typed.excerpts:
                await self._run_with_excerpts(typed)
            else:
                await self._run_in_session(typed, typed.text)
        except Exception as error:
            self._take(TurnEnded("error", detail=self._app.report(error)))

    async def _run_own_command(self, command: str) -> None:
        card = command_card(self._app.mask(command))

        def show(text: str) -> None:
            card.append(text)
            self._view.show()

        self.feed.add(card)
        self._view.show()
        try:
            await self._until_done_or_stopped(asyncio.create_task(run_own_command(self.session, command, show)))
        finally:
            self.feed.cards.remove(card)  # the message that it left has a card of its own
            self._in_turn = False

    async def _run_with_excerpts(self, typed: Typed) -> None:
        reading = asyncio.create_task(attach(self.session, typed.text, typed.excerpts))
        await self._until_done_or_stopped(reading)
        if reading.cancelled() or reading.exception():
            self.stop()
            self._view.give_back(typed.text)
        if not reading.cancelled():
            await self._run_in_session(typed, reading.result())

    async def _until_done_or_stopped(self, task: asyncio.Task[object]) -> None:
        self._cancel_work = task.cancel
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()

    async def _run_in_session(self, typed: Typed, prompt: str) -> None:
        self._cancel_work = self.session.cancel
        self.has_failed = False
        if typed is TRY_AGAIN:
            self._in_turn = True  # no message of the user's will mark its start
            end = await self.session.try_again()
        elif self.is_message(typed):
            self._unsent = None if typed.by_plugin else typed
            own_words = typed.own_words or typed.text.strip()
            end = await self.session.send(prompt, typed.images, own_words if own_words != prompt.strip() else "")
        else:
            end = await self.session.submit(typed.text, typed.images)
        await self._arrange_what_follows(end)

    async def _arrange_what_follows(self, end: TurnEnded) -> None:
        """Queue, give back or drop all that was waiting for the turn which has just ended."""
        late, self.steered = self.steered, []
        follow_ups, self._follow_ups = self._follow_ups, []
        unsent, self._unsent = self._unsent, None
        handoff, self._handoff = self._handoff, None
        self.has_failed = end.failure is not None and not unsent
        if end.reason in ("done", "tool"):
            self.queued[:0] = map(Typed, late)
        else:  # a turn that ends early drops what was to follow it, and none of the user's words are lost
            self._give_back_all([unsent.text, *late] if unsent else late)
            follow_ups = []
        if end.reason in ("error", "cancelled"):
            self.stop()
        elif handoff:
            await self.open(handoff.resume, handoff.mode)
            follow_ups = [handoff.prompt] if handoff.prompt else []
        self._queue_follow_ups(follow_ups)

    def _queue_follow_ups(self, prompts: list[str]) -> None:
        """What the user has sent goes first. It opens the first prompt, since a correction makes no sense alone."""
        if not prompts:
            return
        first, *later = [Typed(prompt, by_plugin=True) for prompt in prompts]
        while self.queued and self.is_message(self.queued[-1]):
            earlier = self.queued.pop()
            text, images = f"{earlier.text}\n\n{first.text}", earlier.images + first.images
            first = Typed(text, images, earlier.by_plugin, earlier.excerpts + first.excerpts)
        self.queued += [first, *later]

    def _give_back_all(self, texts: list[str]) -> None:
        for text in reversed(texts):  # each goes in front
            self._view.give_back(text)

    def _take(self, event: Event) -> None:
        match event:
            case UserMessage():
                self._in_turn, self._unsent = True, None
            case Note(steering=str()):
                del self.steered[:1]
            case TurnEnded():
                self._in_turn = False
                steering, follow_ups = self.session.take_waiting()
                plugins_steering = [text for text in steering if text not in self.steered]
                self._follow_ups += plugins_steering + follow_ups
            case Handoff():
                self._handoff = event
        self.feed.take(event)
        self._view.show(event)
