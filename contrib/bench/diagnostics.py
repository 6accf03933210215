"""How long an edit takes with the language server that Luxe finds for a project. The model is scripted.

It makes one change and takes it back, five times over, in a checkout that you name. The project is trusted.
"""

import argparse
import asyncio
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from luxe_core import App, Event, ToolResult, ToolStarted
from luxe_testkit import ScriptedModel, call


async def measure(arguments: argparse.Namespace, model: ScriptedModel) -> None:
    file, old, new = arguments.file, arguments.old, arguments.new
    there_and_back = [call("edit", path=file, old_string=a, new_string=b) for a, b in ((old, new), (new, old))]
    model.script(*(call("read", path=path) for path in (*arguments.read, file)), *there_and_back * 5, "Done.")
    starts: list[float] = []
    times: list[float] = []

    def on_event(event: Event) -> None:
        if isinstance(event, ToolStarted):
            starts.append(time.perf_counter())
        elif isinstance(event, ToolResult) and event.name == "edit":
            times.append(1000 * (time.perf_counter() - starts[-1]))
            if len(times) == 1:
                print(event.text)

    async with App(arguments.checkout, trust_project=True) as app:
        session = await app.open_session()
        session.subscribe(on_event)
        await session.send("Go.")
    print(f"first edit {times[0]:.0f} ms, median of the rest {statistics.median(times[1:]):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("checkout", "file", "old", "new"):
        parser.add_argument(name)
    parser.add_argument("--read", nargs="*", default=[], help="other files to have open")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, ScriptedModel() as model:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_STATE_HOME=f"{home}/state", LUXE_NO_DISCOVERY="1")
        models = {
            "default_model": "scripted/m",
            "providers": {"scripted": {"base_url": f"{model.url}/v1"}},
            "models": {"scripted/m": {"context_window": 1_000_000}},
        }
        config = {"diagnostics": {"wait_secs": 100}, "plugins": {"disabled": ["checkpoints"]}}
        Path(home, "luxe").mkdir()
        Path(home, "luxe/models.json").write_text(json.dumps(models))
        Path(home, "luxe/config.json").write_text(json.dumps(config))
        asyncio.run(measure(arguments, model))


if __name__ == "__main__":
    main()
