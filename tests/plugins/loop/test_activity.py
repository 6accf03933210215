"""The cards that a run keeps for a screen in another process."""

from contextlib import aclosing

from luxe_core import App, Notice, TextDelta, ToolOutput
from luxe_loop.records.activity import ActivityLog, follow_activity
from luxe_loop.records.state import Progress, State


async def test_a_follower_misses_nothing_and_the_files_stay_small(workspace):
    phase = Progress(1, "Flood", "digest")
    state = State(phases=[phase])
    async with App(workspace.path) as app:
        (app.state_dir / "loop").mkdir(parents=True)
        log = ActivityLog(app, state)
        log.write(phase, Notice("Before."))
        log.write(phase, TextDelta("Nobody is there to see this."))
        async with aclosing(follow_activity(app, state, phase)) as batches:
            assert await anext(batches) == [Notice("Before.")]
            for number in range(12):
                log.write(phase, long := Notice(f"{number} {'x' * 300_000}"))
                assert await anext(batches) == [long]
            for _ in range(1000):
                log.write(phase, ToolOutput("call", "y" * 4000))
            assert len(await anext(batches)) < 200
        assert sum(file.stat().st_size for file in (app.state_dir / "loop/activity").iterdir()) < 2_500_000
        async with aclosing(follow_activity(app, state, phase)) as batches:
            assert long in await anext(batches)
