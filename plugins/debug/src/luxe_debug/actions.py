"""One call of the tool: what it would run, and doing it."""

from attrs import frozen

from luxe_core import Call, Effect, Output, Session, ToolError

from . import views
from .debuggee import Debuggee
from .settings import DebugSettings
from .targets import Breakpoint, parse_breakpoint, parse_target

_MOVES = {"continue": "continue", "next": "next", "step": "stepIn", "out": "stepOut"}


class Slot:
    """Holds the one program that a session is debugging, and ends it with the session."""

    def __init__(self, session: Session) -> None:
        self.debuggee: Debuggee | None = None
        session.exits.push_async_callback(self.clear)

    async def clear(self) -> None:
        debuggee, self.debuggee = self.debuggee, None
        if debuggee:
            await debuggee.channel.close()


@frozen
class Request:
    """One call of the tool, with its arguments."""

    call: Call
    action: str
    command: str
    breakpoints: tuple[str, ...]
    code: str
    frame: int

    def effects(self) -> list[Effect]:
        """Moving the program runs it, and so does evaluating code or a breakpoint's condition."""
        if self.action == "stop":
            return []
        target = parse_target(self.call, self.command) if self.action == "launch" else self._debuggee().target
        codes = [self.code] if self.action == "eval" else [one.condition for one in self._breakpoints()]
        running = [target.running()] if self.action in ("launch", *_MOVES) else []
        return [*running, *(target.evaluating(code) for code in codes if code)]

    async def perform(self) -> Output:
        if self.action == "stop":
            await self._slot().clear()
            return Output("No program is being debugged now.")
        remarks = await self._launch() if self.action == "launch" else []
        debuggee = self._debuggee()
        if self.action == "break" or (self.breakpoints and self.action in _MOVES):
            remarks = await debuggee.set_breakpoints(self._breakpoints())
        answer = await self._answer(debuggee)
        if debuggee.ended:
            await self._slot().clear()
        output = debuggee.take_output()
        lines = [*remarks, answer, f"Output:\n{output}" if output else ""]
        still_running = not debuggee.stop and not debuggee.ended
        return Output("\n".join(filter(None, lines)), waited=still_running)

    async def _launch(self) -> list[str]:
        slot = self._slot()
        await slot.clear()
        slot.debuggee = await Debuggee.open(self.call, parse_target(self.call, self.command))
        try:
            return await slot.debuggee.launch(self._breakpoints())
        except BaseException:
            await slot.clear()
            raise

    async def _answer(self, debuggee: Debuggee) -> str:
        match self.action:
            case _ if debuggee.ended:
                pass
            case "break":
                return f"Breakpoints: {', '.join(self.breakpoints) or 'none'}."
            case "stack" if debuggee.stop:
                return await views.stack(debuggee)
            case "vars" if debuggee.stop:
                return await views.variables(debuggee, await views.frame_at(debuggee, self.frame))
            case "eval" if debuggee.stop:
                if not self.code.strip():
                    raise ToolError("eval needs code: an expression such as len(items).")
                return await views.evaluate(debuggee, await views.frame_at(debuggee, self.frame), self.code)
            case "stack" | "vars" | "eval":
                raise ToolError("The program is running. Use pause, or continue to wait for a breakpoint.")
            case "pause" if not debuggee.stop:
                await debuggee.channel.request("pause", threadId=await debuggee.thread())
            # A stop that came while nobody was waiting is shown, not run past.
            case move if move in _MOVES and debuggee.stop and debuggee.stop is debuggee.reported:
                await debuggee.resume(_MOVES[move])
        await debuggee.wait(self.call.session.settings(DebugSettings).wait_secs)
        debuggee.reported = debuggee.stop
        return await views.status(debuggee)

    def _slot(self) -> Slot:
        return self.call.session.shared(Slot)

    def _debuggee(self) -> Debuggee:
        if not (debuggee := self._slot().debuggee):
            raise ToolError("No program is being debugged. Use launch.")
        if self.call.session.confined and not debuggee.confined:
            raise ToolError("The program was launched outside the sandbox, in another mode. Launch it again.")
        return debuggee

    def _breakpoints(self) -> list[Breakpoint]:
        return [parse_breakpoint(self.call, text) for text in self.breakpoints]
