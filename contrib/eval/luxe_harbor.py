"""Luxe as an agent for Harbor, the harness of Terminal-Bench. docs/evaluation.md shows how to run it."""

import asyncio
import json
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harbor.agents.installed.base import BaseInstalledAgent
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

_CHECKOUT = Path(__file__).resolve().parents[2]
_EVENTS = "luxe.jsonl"
_SET_PATH = 'export PATH="$HOME/.local/bin:$PATH"'
_INSTALL_UV = "command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | sh"


class Luxe(BaseInstalledAgent):  # type: ignore[misc, unused-ignore]
    """Installs this checkout of Luxe in the task's container, and gives it the task as one headless turn."""

    @staticmethod
    def name() -> str:
        return "luxe"

    def get_version_command(self) -> str:
        return f"{_SET_PATH}; luxe --version"

    async def install(self, environment: BaseEnvironment) -> None:
        await self.ensure_system_dependencies(environment, ("bash", "curl", "git"))
        with tempfile.TemporaryDirectory() as folder:
            build = ["uv", "build", "--quiet", "--wheel", "--out-dir", folder, str(_CHECKOUT)]
            await asyncio.to_thread(subprocess.run, build, check=True)
            wheel = next(Path(folder).glob("*.whl"))
            await environment.upload_file(wheel, f"/tmp/{wheel.name}")
        install = f"uv tool install --quiet --python '>=3.11' /tmp/{wheel.name}"
        await self.exec_as_agent(environment, command=f"set -e; {_SET_PATH}; {_INSTALL_UV}; {install}")

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        if not self.model_name:
            raise ValueError("Luxe never picks a model. Pass --model PROVIDER/ID.")
        # The tasks install packages and write all over the container, which only royal mode allows.
        luxe = ["luxe", "--headless", "--mode", "royal", "--trust-project", "--format", "json"]
        luxe += ["--model", self.model_name, f"--prompt={self.render_instruction(instruction)}"]
        events = shlex.quote(str(self.environment_logs_dir / _EVENTS))
        # Exit code 3 is a turn that stopped unfinished. The task's own verifier judges that.
        turn = f"{shlex.join(luxe)} </dev/null >{events} || [ $? -eq 3 ]"
        await self.exec_as_agent(environment, command=f"{_SET_PATH}; luxe royal allow --yes && {{ {turn}; }}")

    def populate_context_post_run(self, context: AgentContext) -> None:
        """Add up each request's usage, which is there even if Harbor cut the run short."""
        spent = self._events("spent")
        if not spent:
            return

        def tokens(*kinds: str) -> int:
            return sum(event["usage"].get(kind, 0) for event in spent for kind in kinds)

        context.n_input_tokens = tokens("input", "cache_read", "cache_write")
        context.n_cache_tokens = tokens("cache_read")
        context.n_output_tokens = tokens("output")
        costs = [event.get("cost") for event in spent]
        context.cost_usd = None if None in costs else sum(cost or 0 for cost in costs)

    def _events(self, kind: str) -> list[dict[str, Any]]:
        path = self.logs_dir / _EVENTS
        whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, whole_lines) if event["type"] == kind]
