"""What the editor calls a session."""

from contextlib import AsyncExitStack
from http import HTTPStatus
from pathlib import Path
from typing import Any

import acp
from acp import schema

from luxe_core import (
    App,
    AssistantMessage,
    Call,
    Catalog,
    Effect,
    Event,
    Handoff,
    HttpFailure,
    Json,
    LuxeError,
    ModeChanged,
    ModelChanged,
    Notice,
    Rewinder,
    Session,
    SessionArchive,
    SessionStore,
    ToolStarted,
    TurnEnded,
    UserMessage,
    hookimpl,
    plural,
)

from . import auth, choices, rewinding, threads
from .editor import Editor
from .updates import Translator, as_notice, running

_STOP_REASONS: dict[str, schema.StopReason] = {
    "cancelled": "cancelled",
    "context": "max_tokens",
    "length": "max_tokens",
    "limit": "max_turn_requests",
    "refusal": "refusal",
}


class Conversation:
    """One thread in the editor. After a handoff, another of Luxe's sessions carries on under the id that it knows."""

    session: Session
    _translator: Translator

    def __init__(self, client: acp.Client, folder: Path, flags: dict[str, Any]) -> None:
        self._app = App(folder, plugins=[self], **flags)
        self.editor = Editor(client, self._app.workspace)
        self._exits = AsyncExitStack()
        self._handoff: Handoff | None = None
        self._last_stop = ""  # why the model ended its last reply, unless that was to call tools
        self._found_models: list[str] = []
        self._key_was_refused = False  # during the present prompt
        self._was_stopped = False  # during the present rewind
        self._awaits_key = False  # the last prompt failed for want of one
        self._picked: dict[str, str] = {}  # the user's choices in the editor's menus

    async def open(self, resume: str | None, replay: bool) -> None:
        self._exits.callback(self.editor.close)
        for warning in self._app.warnings:
            self._warn(warning)
        self._app.on_warning = self._warn
        await self._exits.enter_async_context(self._app)
        if not resume and (lack := await auth.lack_at_start(self._app)):
            raise auth.sign_in_required(lack)
        present = resume and threads.present_session(self._app, resume)
        await self._switch(Handoff(resume=present), replay)
        self.editor.session_id = resume or self.session.id
        if present != resume:
            self._show(Notice(f"This goes on as the session {present}. `/sessions {resume}` returns to the first."))
        if not self.session.selection.name and (catalog := self._app.service(Catalog)):
            self._found_models = [model.name for model in await catalog.available()]
        self.editor.post(choices.commands(self._app))

    def state(self) -> Json:
        return {
            "modes": choices.modes(self.session),
            "config_options": choices.options(self.session, self._found_models),
        }

    def choose(self, key: str, value: str) -> None:
        choices.choose(self.session, key, value)
        self._picked[key] = value

    async def submit(self, prompt: UserMessage) -> schema.StopReason:
        self.editor.start()
        first_word, *rest = prompt.text.split() or [""]
        try:
            if first_word.lower() == f"/{rewinding.NAME}" and (rewinder := rewinding.rewinder_of(self._app)):
                self._was_stopped = False
                await self._rewind(rewinder, " ".join(rest).lower())
                return "cancelled" if self._was_stopped else "end_turn"
            return await self._run_turn(prompt)
        finally:
            await self.editor.flush()

    def cancel(self) -> None:
        self._was_stopped = True
        if not self.session.busy:  # a rewind is no turn, so nothing else ends its questions
            self.editor.stop_asking()
        self.session.cancel()

    async def _run_turn(self, prompt: UserMessage) -> schema.StopReason:
        self._last_stop, self._key_was_refused = "", False
        if self._awaits_key:
            self._take_up_new_keys()
        end = await self._follow_handoffs(await self.session.submit(prompt.text, prompt.images, prompt.typed))
        reason = _STOP_REASONS.get(self._last_stop) or _STOP_REASONS.get(end.reason, "end_turn")
        if end.reason == "error" and reason != "refusal":
            raise await self._error_for(end)
        if end.detail and reason != "cancelled":
            self._show(Notice(end.detail))
        return reason

    async def _rewind(self, rewinder: Rewinder, argument: str) -> None:
        """No plugin's command can do this, since a session is busy while one of those runs."""
        if self.session.busy:
            raise LuxeError("Stop this turn first.")
        if argument == rewinding.UNDO and (archive := self._app.service(SessionArchive)):
            copy_id, count = archive.fork_before_rewind(self.session.id)
            mode = self.session.mode
            await self._hand_over(Handoff(resume=copy_id, mode=mode.name if mode.guarded else None))
            reports = [
                f"Brought back {plural(count, 'message')}.",
                await rewinder.bring_back_files(self.session, count),
            ]
        else:
            reports = await rewinding.rewind(self.session, rewinder, argument)
            self.editor.post(*self._translator.plan())
        self.editor.post(*(as_notice(report) for report in reports if report))

    async def _error_for(self, end: TurnEnded) -> Exception:
        name = self.session.selection.name
        was_refused = self._key_was_refused and end.failure is not None
        was_missing = name is not None and await auth.lack_for_model(self._app, name) == end.detail
        self._awaits_key = was_refused or was_missing
        return auth.sign_in_required(end.detail) if self._awaits_key else LuxeError(end.detail)

    def _take_up_new_keys(self) -> None:
        """The user may have given one since, in a terminal."""
        self._awaits_key = False
        self._app.models.reload()
        self.session.selection.prepare_again()

    @hookimpl
    def luxe_read_error(self, failure: HttpFailure) -> None:
        self._key_was_refused = failure.status == HTTPStatus.UNAUTHORIZED

    async def _follow_handoffs(self, end: TurnEnded) -> TurnEnded:
        while handoff := self._handoff:
            self._handoff = None
            if end.reason in ("error", "cancelled"):
                break
            await self._hand_over(handoff)
            if handoff.prompt:
                end = await self.session.send(handoff.prompt)
        return end

    async def close(self) -> None:
        await self._exits.aclose()

    @hookimpl
    def luxe_before_tool(self, call: Call, effects: tuple[Effect, ...]) -> None:
        if call.session is self.session:
            self.editor.post(running(call.id, effects))

    async def _hand_over(self, handoff: Handoff) -> None:
        earlier = self.session
        await self._switch(handoff, replay=True)
        await earlier.close()
        threads.note_move(self._app, self.editor.session_id, self.session.id)
        self._show(Notice(f"This goes on as the session {self.session.id}."))
        self._show(ModeChanged(self.session.mode.name))

    async def _switch(self, handoff: Handoff, replay: bool) -> None:
        store = self._app.service(SessionStore)
        past = list(store.load(handoff.resume)) if store and handoff.resume and replay else []
        model, thinking = self._picked.get("model"), self._picked.get("thinking")
        self.session = await self._app.open_session(
            resume=handoff.resume, mode=handoff.mode, model=model, thinking=thinking, user=self.editor
        )
        self._translator = Translator(self.session)
        self.editor.post(*self._translator.replay(past))
        self.session.subscribe(self._show)

    def _warn(self, text: str) -> None:
        self.editor.post(as_notice(text))

    def _show(self, event: Event) -> None:
        match event:
            case Handoff():
                self._handoff = event
            case AssistantMessage():
                self._last_stop = "" if event.calls else event.stop
                self.editor.post(choices.usage(self.session))
            case ToolStarted():
                self.editor.call_id = event.call.id
            case ModeChanged() | ModelChanged():
                self.editor.post(schema.ConfigOptionUpdate(config_options=self.state()["config_options"]))
        self.editor.post(*self._translator.live(event))
