"""`luxe loop start`: refuse what cannot work, say what is in force, and run."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import click

from luxe_core import AgentSettings, App, ConfigError, Confinement, Mode, Session, offer_trust

from .checking import Checks, choose_checks
from .commits import require_repository
from .control import is_requested, withdraw
from .limits import WAITING_FOR_A_PERSON, Options, no_price
from .plan import plan_path
from .project import MCP_FILES, Project, in_charge, open_project
from .prompts import INSTRUCTIONS
from .run import Answer, Run
from .seal import Seal
from .text import dollars, duration

_LONGEST_WAIT_SECS = 6 * 3600


async def start(app: App, options: Options) -> int:
    app.require_person("start the loop")
    with in_charge(app) as activity:
        withdraw(app, "stop")
        offer_trust(app)
        project = open_project(app, activity)
        mode = _mode(app)
        if project.state.finished:
            project.save()
            _say(app, "The plan is finished: every phase is done. `luxe loop report` has the details.")
            return 0
        if is_requested(app, "pause"):
            _say(app, "The loop is paused. Run `luxe loop resume`, then start it again.")
            return WAITING_FOR_A_PERSON
        await project.snapshots.take()  # a workspace that cannot be snapshotted is refused before any spend
        if options.commit:
            await require_repository(app)
        answer = Answer()
        session = await _open_session(app, mode, answer, options)
        checks = choose_checks(session)
        models = [session.model, *([await checks.reviews.model(session)] if checks.reviews else [])]
        if options.max_cost is not None and (unpriced := [model for model in models if not model.cost]):
            raise ConfigError(f"{no_price(app, unpriced[0].name)}.")
        frozen = [plan_path(app), app.config.project_file, *(app.workspace / name for name in MCP_FILES)]
        if not session.confined or app.service(Confinement) is None:
            frozen.append(app.config.user_file)  # no sandbox keeps the agent from it
        run = Run(project, session, answer, checks, options, Seal(app, activity, frozen))
        run.steps.banner(list(_banner(project, session, checks, options, models[-1].name)))
        return await run.run()


def _say(app: App, text: str) -> None:
    result: dict[str, Any] = {"type": "result", "text": text, "session": None, "usage": {}}
    click.echo(json.dumps(result) if app.flags.get("format") == "json" else text)


def _mode(app: App) -> Mode:
    mode = app.mode(app.flags.get("mode") or "build")
    if mode.read_only:
        raise ConfigError(f"The loop has to change files, and {mode.name} mode is read-only. Use build mode.")
    return mode


async def _open_session(app: App, mode: Mode, answer: Answer, options: Options) -> Session:
    settings: dict[str, Any] = {"network.retries": None, "network.max_wait_secs": _LONGEST_WAIT_SECS}
    if options.compact_percent:
        settings["compaction.at"] = options.compact_percent / 100
        if options.pause_percent <= options.compact_percent:
            app.warn("--pause-percent is not above --compact-percent, so compaction is tried at --pause-percent.")
    session = await app.open_session(
        mode=mode,
        extra_tools=answer.tools,
        instructions=INSTRUCTIONS,
        settings=settings,
        resume=app.flags.get("resume"),
    )
    if "phase_done" not in session.tools:
        raise ConfigError("That session is not one of the loop's. Start without --continue or --resume.")
    return session


def _ask_rules(app: App) -> Iterator[str]:
    """Every `ask` in the `permissions` block, whichever plugin enforces it."""
    for kind in app.config.classes:
        if kind.block == "permissions":
            for key, rules in attrs.asdict(app.settings(kind)).items():
                if isinstance(rules, Mapping):
                    yield from (f"{key}: {pattern}" for pattern, verdict in rules.items() if verdict == "ask")


def _banner(project: Project, session: Session, checks: Checks, options: Options, reviewer: str) -> Iterator[str]:
    app, state = project.app, project.state
    limits = [f"{state.turns} of {options.max_turns} turns used"]
    limits += [f"at most {dollars(options.max_cost)}"] if options.max_cost else []
    limits += [f"at most {duration(options.max_time)}"] if options.max_time else []
    asks = [*(["every change and command"] if session.mode.asks else []), *_ask_rules(app)]
    rows = {
        "Model": [f"{session.model.name}, in {session.mode.name} mode"],
        "Gates": checks.gate_lines or ["none" if checks.reviews else "none, so the agent's word is taken"],
        "Reviewer": [f"{checks.reviews.chosen().name}, on {reviewer}" if checks.reviews else "none"],
        "Limits": [", ".join(limits)],
        "Refused unasked" if session.settings(AgentSettings).on_ask == "deny" else "Allowed unasked": asks,
    }
    count = len(state.phases)
    yield f"Luxe loop: {plan_path(app).name}, {count} phase{'s' * (count != 1)}, from phase {state.number}"
    for label, values in rows.items():
        for index, value in enumerate(values):
            yield f"  {'' if index else f'{label}:':<17}{value}"
