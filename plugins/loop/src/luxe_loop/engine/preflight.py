"""Before the night: refuse what cannot work, and say what is in force."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from pathlib import Path

from attrs import Factory, define

from luxe_core import AgentSettings, App, AskingRules, ConfigError, Confinement, CredentialShield, Mode, Notice, Session

from ..checkpoints import authorship_of, snapshots_of
from ..copies import Copies
from ..places.branch import OwnBranch
from ..places.checkout import Checkout
from ..places.place import Place
from ..places.repository import Repository
from ..places.seal import lift_abandoned_seal
from ..places.stock import Stocktaker
from ..plans import Plan
from ..records.control import is_requested, locked
from ..records.events import Listener, Remark, Setup
from ..records.folder import loop_file
from ..records.standing import Standing, take_up
from ..records.state import State
from ..rulings import Check, Checker, Checks, Record, Surroundings, choose_checks
from ..settings import LoopSettings
from .builder import session_settings
from .context import Announcer
from .limits import no_price
from .options import Options


@define
class Preparation:
    """All that a run needs before its first phase."""

    place: Place
    mode: Mode
    checks: Checks
    setup: Setup
    frozen_files: list[Path]


def loop_mode(app: App) -> Mode:
    mode = app.mode(app.options.mode) if app.options.mode else app.default_mode
    if mode.read_only:
        usual = app.default_mode.name
        raise ConfigError(f"The loop has to change files, and {mode.name} mode is read-only. Use {usual} mode.")
    return mode


def hiding_credentials(app: App) -> AbstractContextManager[object]:
    """Nobody is watching, so commands are kept from folders such as `~/.ssh`."""
    shield = app.service(CredentialShield)
    return shield.hiding() if shield else nullcontext()


async def place_for(app: App, found: Standing, options: Options) -> Place:
    repository, stocktaker = await Repository.with_programs(app.workspace), Stocktaker(app, found.path)
    if found.state.own_branch or options.wants_own_branch:
        branch = OwnBranch(app, found.state, repository, stocktaker, options.jobs or 1, options.branch)
        await branch.borrow_documents("\n".join([found.plan.background, *(one.text for one in found.plan.phases)]))
        return branch
    return Checkout(app, found.state, repository, stocktaker, options.commit)


async def prepare(app: App, found: Standing, options: Options) -> Preparation:
    """Raises `ConfigError` for what cannot work. It makes no request, and changes nothing."""
    mode = loop_mode(app)
    if found.wrong_branch:
        raise ConfigError(found.wrong_branch)
    authorship_of(app)
    place = await place_for(app, found, options)
    if problems := await place.problems():
        raise ConfigError(" ".join(problems))
    try:
        app.config.parse_overrides(session_settings(options))
    except ConfigError:
        raise ConfigError("--compact-percent needs the compaction plugin.") from None
    if options.compact_percent and options.pause_percent <= options.compact_percent:
        app.warn("--pause-percent is not above --compact-percent, so compaction is tried at --pause-percent.")
    async with await app.open_session(mode=mode, settings=session_settings(options)) as session:
        checks = choose_checks(session)
        models = [session.model]
        reviewer = None
        if checks.reviews:
            models.append(await checks.reviews.model(session))
            reviewer = f"{checks.reviewer_line}, on {models[-1].name}"
        if stronger := app.settings(LoopSettings).escalate:
            try:
                async with await app.open_session(model=stronger, mode=mode) as second_session:
                    models.append(second_session.model)
            except ConfigError as error:
                raise ConfigError(f"loop.escalate: {error}") from None
        if options.max_cost is not None and (unpriced := [model for model in models if not model.cost]):
            raise ConfigError(f"{no_price(app, unpriced[0].name)}.")
        setup = await _setup(session, found, place, options, checks.gate_lines, reviewer)
        return Preparation(place, mode, checks, setup, _frozen_files(session, found, place))


def _frozen_files(session: Session, found: Standing, place: Place) -> list[Path]:
    """What a worktree holds of these is never read or committed, so beside such a run the user may edit theirs."""
    app, in_place = session.app, isinstance(place, Checkout)
    is_sandboxed = session.confined and app.service(Confinement) is not None
    files = [found.path] if found.path and in_place else []
    if in_place or not is_sandboxed:
        files += [app.workspace / own.path for own in app.own_files if own.kind == "settings"]
    return files if is_sandboxed else [*files, app.config.user_file]


async def _setup(
    session: Session, found: Standing, place: Place, options: Options, gates: Sequence[str], reviewer: str | None
) -> Setup:
    app, state = session.app, found.state
    branch, left_behind = None, []
    if isinstance(place, OwnBranch):
        branch, left_behind = await place.branch_name(), await place.work_left_behind()
    elif place.commits:
        branch = await place.repository.current_branch()
    asks = ["every change and command"] if session.mode.asks else []
    asks += [rule for rules in app.services(AskingRules) for rule in rules.describe()]
    needing_yes = [rule for rules in app.services(AskingRules) for rule in rules.describe_needing_yes()]
    on_ask = session.settings(AgentSettings).on_ask
    return Setup(
        plan=found.path.name if found.path else "the goal",
        phase_count=len(state.phases),
        first_phase=(state.current or state.phases[-1]).name,
        ticked=tuple(phase.name for phase in state.phases if phase.ticked and phase.status == "skipped"),
        model=session.model.name,
        mode=session.mode.name,
        escalation_model=app.settings(LoopSettings).escalate,
        gates=tuple(gates),
        reviewer=reviewer,
        turns_used=state.turns,
        max_turns=options.max_turns,
        max_cost=options.max_cost,
        max_time=options.max_time,
        jobs=options.jobs or 1,
        branch=branch,
        own_branch=isinstance(place, OwnBranch),
        on_ask=on_ask or "allow",
        asks=tuple(asks + needing_yes if on_ask else asks),
        refused_asks=() if on_ask else tuple(needing_yes),
        notices=(*found.plan.notices, *found.notices, *left_behind, *_about_the_flags(state, options)),
    )


def _about_the_flags(state: State, options: Options) -> Iterator[str]:
    phases, turns_left = state.open_phases, options.max_turns - state.turns
    if (options.jobs or 1) > 1 and len(phases) > 1 and state.is_a_chain:
        yield "Each phase waits for the one before it, so --jobs gains nothing. `After:` lines can free them."
    if turns_left < len(phases):
        yield "There are fewer turns left than open phases. Raise --max-turns, or run `luxe loop fresh`."


@define
class Outlook:
    """What `luxe loop check` finds."""

    plan: Plan
    state: State
    command: str  # that starts the run which was checked
    setup: Setup | None = None  # None if a problem came first
    problems: list[str] = Factory(list)  # each would keep a run from starting
    warnings: list[str] = Factory(list)  # each could end it early, or leave its phases unverified
    baseline: list[Check] = Factory(list)


async def check_plan(app: App, options: Options, listeners: Sequence[Listener] = ()) -> Outlook:
    """Do all that a start does before its first request, with the gates run once, and leave the state as it is."""
    with locked(app), hiding_credentials(app):
        lift_abandoned_seal(app)
        found = await take_up(app, options.file, options.goal)
        outlook = Outlook(found.plan, found.state, options.command_to_start(app))
        try:
            prepared = await prepare(app, found, options)
            outlook.setup = prepared.setup
            await _run_gates_once(app, prepared, outlook, Announcer(app, listeners))
        except ConfigError as error:
            outlook.problems.append(str(error))
        else:
            outlook.warnings += _what_could_end_it_early(app, outlook, prepared.checks)
        if is_requested(app, "pause"):
            outlook.problems.append("The loop is paused. Run `luxe loop resume`.")
        return outlook


async def _run_gates_once(app: App, prepared: Preparation, outlook: Outlook, emit: Announcer) -> None:
    record = Record()
    surroundings = Surroundings(
        loop_file(app, "baseline-check.json"),
        prepared.place.stocktaker.is_work,
        carried_red=outlook.state.left_red,
        report=lambda step: emit(Remark(step.text, findings=step.findings)),
    )
    tree = await snapshots_of(app).take()  # a workspace that cannot be snapshotted is refused here
    async with AsyncExitStack() as exits:
        workspace = None
        if prepared.setup.own_branch and prepared.checks.gates:  # they must work in a copy too
            workspace = await exits.enter_async_context(app.shared(Copies).replay(tree))
        session = await exits.enter_async_context(await app.open_session(mode=prepared.mode, workspace=workspace))
        session.subscribe(lambda event: emit(Remark(event.text)) if isinstance(event, Notice) else None)
        checker = Checker(prepared.checks, session, outlook.plan.phase(outlook.state.number), record, surroundings)
        outlook.problems += await checker.take_baseline()
        outlook.warnings += checker.warnings()
    outlook.baseline = record.checks


def _what_could_end_it_early(app: App, outlook: Outlook, checks: Checks) -> Iterator[str]:
    if not checks.gates and not checks.reviews_all:
        yield "No check is set up, so the agent's word will be taken. `luxe init` finds your test command."
    for check in outlook.baseline:
        if check.result == "error":
            yield f"The {check.name} gate cannot run. Unless the first phase mends that, the run pauses there."
