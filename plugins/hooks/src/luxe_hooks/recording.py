"""Running hooks as part of the agent's work, so that what they change is undone and committed with the rest."""

from collections.abc import Awaitable, Callable

from luxe_core import Session, paused, tool

from .firing import Answers

RECORDING_TOOL = "run_hooks"


async def as_agents_work(session: Session, fire: Callable[[], Awaitable[Answers]]) -> Answers:
    """Run `fire` inside a tool call, since what changes between calls counts as the user's own work."""
    results: list[Answers] = []

    @tool(effects=lambda: [], name=RECORDING_TOOL, kind="execute", listed=False)
    async def run_hooks() -> str:
        results.append(await fire())
        return ""

    session.tools[RECORDING_TOOL] = run_hooks  # only for now, so that the model can never call it
    try:
        with paused():
            await session.use_tool(RECORDING_TOOL, {})
    finally:
        del session.tools[RECORDING_TOOL]
    return results[0] if results else await fire()  # a rule or a full disk must not turn the hooks off
