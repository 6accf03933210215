"""Starting a run for a person at a frontend: the questions that come first, and then `luxe loop start`."""

import asyncio
import json
import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import click
from attrs import evolve, fields_dict

from luxe_core import App, CheckFinder, ConfigError, Option, Question, one_line, plural
from luxe_core.runs import RunRequest, Starter

from ..commands import cli
from ..engine.by_hand import reset_turns
from ..engine.options import Options
from ..engine.preflight import place_for, prepare
from ..places.branch import OwnBranch
from ..plans import find_plan
from ..records import control
from ..records.events import Setup
from ..records.last_start import last_start
from ..records.standing import Standing, take_up
from ..views.banner import banner_lines
from ..views.wording import sentence
from .processes import start_in_the_background

_JOBS = 4
_TURNS_A_PHASE = 3
_PLACE_FLAGS = ("--commit", "--worktree", "--jobs")
_TRUST = Option("Trust them", "Until they change, as `luxe trust` does")
_DISTRUST = Option("Go on without them", "They are ignored")
_USE_CHECKS = Option("Check each phase with them", "Tried once, then saved in .luxe/config.json and trusted")
_NO_CHECKS = Option("Run without checks", "The agent's word is taken, and no phase is verified")
_GO_ON = Option("Go on", "From where it stopped")
_NOT_NOW = Option("Not now")


class _CalledOff(Exception):
    """The person has dismissed a question, or would not wait. The message is for them."""


async def start(app: App, request: RunRequest, starter: Starter) -> bool:
    app.require_person("start the loop")
    _refuse_a_second_run(app)
    try:
        words, banner = await _Start(app, request, starter).settle()
    except _CalledOff as called_off:
        starter.say(str(called_off))
        return False
    control.withdraw(app, "pause")
    await start_in_the_background(app, *words)
    starter.say(banner)
    return True


def _refuse_a_second_run(app: App) -> None:
    """Asked again after each wait for the person, since another window may have started one meanwhile."""
    if control.is_running(app):
        raise ConfigError("A loop is already running in this project.")


class _Start:
    """Works out the words that follow `luxe loop start`. Of two values for one flag, the later counts."""

    def __init__(self, app: App, request: RunRequest, starter: Starter) -> None:
        self._app, self._request, self._starter = app, request, starter
        chosen = {"model": request.model, "thinking": request.thinking, "on-ask": app.options.on_ask}
        self._words = [f"--{flag}={value}" for flag, value in chosen.items() if value]
        self._words += [f"--add-dir={app.resolve(folder)}" for folder in app.options.add_dir or ()]
        self._words += request.arguments

    async def settle(self) -> tuple[list[str], str]:
        """The words, and the banner of the run that they start."""
        if not self._request.again:
            await self._offer_trust()
        async with self._as_it_would_start() as (app, options):
            found = await self._plan(app, options)
        state, last = found.state, last_start(self._app)
        is_under_way = bool(state.runs) and (state.own_branch or any(one.turns for one in state.phases))
        if last.state_id == state.id:  # a start that came to nothing keeps its limits, and the place is chosen anew
            self._words[:0] = [flag for flag in last.flags if is_under_way or not flag.startswith(_PLACE_FLAGS)]

        async with self._as_it_would_start() as (app, options):
            setup = (await prepare(app, found, options)).setup
            if not is_under_way and not setup.gates:
                await self._offer_checks(app)
            if not (is_under_way or options.commit or options.wants_own_branch):
                await self._ask_where(app, found, setup)
            elif not self._request.again:
                await self._confirm(found, setup, is_under_way)
            self._allow_enough_turns(app, found, options)

        async with self._as_it_would_start() as (app, options):
            setup = (await prepare(app, found, options)).setup
        unpadded = [" ".join(line.split()) for line in banner_lines(setup)]
        return self._words, "\n".join([*unpadded, f"As: {self._command}"])

    @property
    def _command(self) -> str:
        return one_line(shlex.join(["luxe", "loop", "start", *dict.fromkeys(self._words)]), 300)

    @asynccontextmanager
    async def _as_it_would_start(self) -> AsyncIterator[tuple[App, Options]]:
        """An application with the run's flags and today's settings, which are not always the frontend's."""
        try:
            context = cli.start.make_context("loop", list(self._words), obj=self._app, help_option_names=[])
        except click.ClickException as error:
            advice = "Give a plan's file and the flags of `luxe loop start`, or make a goal of a task."
            raise ConfigError(f"{sentence(error.format_message())} {advice}") from None
        values = context.params
        options = Options(**{name: values[name] for name in fields_dict(Options)})
        if options.file:  # the run's process starts at the top of the workspace too
            options = evolve(options, file=self._app.workspace / options.file)
        flags = {name: values[name] for name in ("model", "thinking", "mode", "on_ask", "add_dir")}
        is_trusted = bool(values["trust_project"] or self._app.options.trust_project)
        app = App(self._app.workspace, trust_project=is_trusted, **flags)
        app.on_warning = lambda text: None  # the frontend has shown the same ones
        async with app:
            yield app, options

    async def _plan(self, app: App, options: Options) -> Standing:
        found = await take_up(app, options.file, options.goal)
        if found.state.finished and found.state.goal:  # a goal that is done must not hide the project's plan
            with suppress(ConfigError):
                found = await take_up(app, find_plan(app))
        if found.state.finished:
            raise ConfigError(f"Every phase of {found.state.plan_file or 'the goal'} is done already.")
        if found.state.plan_file and not options.file:
            self._words.append(found.state.plan_file)
        return found

    async def _choose(self, text: str, options: Sequence[Option], recommended: Option | None = None) -> str:
        usual = recommended.label if recommended else None
        question = Question(text, tuple(options), usual, free_text=False, consent=True)
        answer = " ".join(await self._starter.ask(question))
        if answer == _NOT_NOW.label or answer not in [option.label for option in options]:
            raise _CalledOff("The start is called off, and nothing was spent.")
        _refuse_a_second_run(self._app)
        return answer

    async def _offer_trust(self) -> None:
        async with self._as_it_would_start() as (app, _):
            if not (wanted := app.trust.pending):
                return
            listed = "\n".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in wanted.items())
            text = f"Trust this project's settings? They run programs or loosen guards.\n{listed}"
            if await self._choose(text, (_DISTRUST, _TRUST)) == _TRUST.label:
                app.trust.grant(wanted)

    async def _offer_checks(self, app: App) -> None:
        finder = app.service(CheckFinder)
        if not finder or not (commands := finder.find()):
            return
        listed = "\n".join(f"  {shlex.join(command)}" for command in commands)
        text = f"Use these as the gate? No check is set up yet.\n{listed}"
        if await self._choose(text, (_USE_CHECKS, _NO_CHECKS), _USE_CHECKS) == _NO_CHECKS.label:
            return
        usable = []
        for command in commands:
            if objection := await self._try(finder, command):
                self._starter.say(f"`{shlex.join(command)}` is left out. {objection}")
            else:
                usable.append(command)
        if usable:
            finder.adopt(usable)
            file = app.config.project_file.relative_to(app.workspace)
            self._starter.say(f"Saved the gate in {file}, and trusted it.")
        else:
            await self._choose("Run without checks? None of those commands works here.", (_NOT_NOW, _NO_CHECKS))

    async def _try(self, finder: CheckFinder, command: list[str]) -> str | None:
        """Why a command cannot be a check, if it cannot. A test suite may take minutes, so it can be called off."""
        trial = asyncio.create_task(finder.objection(command))
        try:
            await self._starter.wait(f"Trying `{shlex.join(command)}` once…", trial)
        finally:
            is_called_off = trial.cancel()  # False if it is done
            await asyncio.wait([trial])
        if is_called_off:
            raise _CalledOff("The start is called off, and no check was saved.")
        _refuse_a_second_run(self._app)
        return trial.result()

    async def _ask_where(self, app: App, found: Standing, setup: Setup) -> None:
        places: dict[Option, list[str]] = {}
        notes = []
        branch = await place_for(app, found, Options(worktree=True))
        assert isinstance(branch, OwnBranch)
        if problems := await branch.problems():
            notes = problems[:1]
        else:
            notes = [f"On a branch: {note}" for note in await branch.work_left_behind()]
            name = await branch.branch_name()
            places[Option("On its own branch", one_line(name, 36))] = ["--worktree"]
            if not found.state.is_a_chain:
                places[Option("On a branch, side by side", f"The same, with up to {_JOBS} phases at once")] = [
                    f"--jobs={_JOBS}"
                ]
        places[Option("In this checkout", "Your files change, with no commits")] = []
        if not await (await place_for(app, found, Options(commit=True))).problems():
            places[Option("In this checkout, with commits", "One commit for each phase")] = ["--commit"]
        text = "\n".join([f"Where should the loop work? {_outline(found, setup)}", *notes, *self._waiting_note(found)])
        answer = await self._choose(text, [*places], next(iter(places)))
        self._words += next(flags for option, flags in places.items() if option.label == answer)

    async def _confirm(self, found: Standing, setup: Setup, is_under_way: bool) -> None:
        yes = _GO_ON if is_under_way else Option("Start")
        asked = "Go on with the loop?" if is_under_way else "Start the loop?"
        text = "\n".join([f"{asked} {_outline(found, setup)}", self._command, *self._waiting_note(found)])
        await self._choose(text, (yes, _NOT_NOW), yes)

    def _waiting_note(self, found: Standing) -> list[str]:
        """Messages wait for the plan's next start, and may have been forgotten."""
        texts = [message.text for message in control.waiting_messages(self._app, found.state).values()]
        if not texts:
            return []
        return [f"It gets {plural(len(texts), 'message')} that you left earlier: {one_line(' / '.join(texts), 80)}"]

    def _allow_enough_turns(self, app: App, found: Standing, options: Options) -> None:
        """Whoever goes on after the turn limit wants more turns, and a long plan needs more than the usual number."""
        needed = _TURNS_A_PHASE * len(found.state.open_phases)
        if found.state.turns >= options.max_turns and not found.displaced:
            reset_turns(app)
            found.state.turns = 0
        if needed > options.max_turns and not any(word.startswith("--max-turns") for word in self._words):
            self._words.append(f"--max-turns={needed}")


def _outline(found: Standing, setup: Setup) -> str:
    phases = found.state.open_phases
    if found.path:
        first = one_line(phases[0].heading, 50)
        return f"{setup.plan} has {plural(len(phases), 'open phase')}, from “{first}”, for {setup.model}."
    return f"The goal is one phase, for {setup.model}."
