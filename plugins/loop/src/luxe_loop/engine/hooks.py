"""How builders take part in their sessions' turns. This is a plugin only for as long as a run lasts."""

from collections.abc import Mapping

from luxe_core import Call, Effect, Event, Moment, Session, hookimpl, only_reads

from .builder import Builder


class BuilderHooks:
    """The hooks, each of which passes a moment of a session's turn to its builder."""

    def __init__(self, builders: Mapping[Session, Builder]) -> None:
        self._builders = builders

    def _builder_of(self, session: Session) -> Builder | None:
        """A sub-agent or a reviewer belongs to the builder that it works for. The host's own sessions have none."""
        while session.parent:
            session = session.parent
        return self._builders.get(session)

    @hookimpl
    def luxe_event(self, session: Session, event: Event) -> None:
        if builder := self._builder_of(session):
            builder.on_event(session, event)

    @hookimpl(tryfirst=True, specname="luxe_before_request")
    def luxe_first_before_request(self, session: Session) -> None:
        """Ahead of compaction, which would cost a request."""
        if builder := self._builder_of(session):
            builder.before_compaction(session)

    @hookimpl(trylast=True, specname="luxe_before_request")
    async def luxe_last_before_request(self, session: Session) -> None:
        """After compaction has had its chance."""
        if builder := self._builder_of(session):
            await builder.after_compaction(session)

    @hookimpl
    def luxe_context(self, session: Session, moment: Moment) -> str | None:
        builder = self._builders.get(session)
        return builder.assignment() if builder and moment == "compaction" else None

    @hookimpl(trylast=True)
    def luxe_before_tool(self, call: Call, effects: tuple[Effect, ...]) -> None:
        if not only_reads(effects) and (builder := self._builder_of(call.session)):
            builder.before_change()

    @hookimpl(tryfirst=True)
    def luxe_after_tool(self, call: Call, effects: tuple[Effect, ...]) -> str | None:
        builder = None if only_reads(effects) else self._builder_of(call.session)
        return builder.after_change() if builder else None
