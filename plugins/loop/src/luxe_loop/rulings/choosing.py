"""Which gates and which reviewer are in force."""

import json
from collections.abc import Mapping
from hashlib import sha256

from attrs import Factory, frozen

from luxe_core import App, ConfigError, Session, suggest
from luxe_core.checks import Gate, GateResult, Reviews

from .. import GateSettings

_KEYS_THAT_ADD_CHECKS = ("gate.commands", "gate.use")


@frozen
class Checks:
    """A run's checks, which all its phases share."""

    gates: tuple[Gate, ...]  # in the order in which they run
    described: Mapping[str, str]  # what each gate says that it checks
    reviews: Reviews | None
    reviews_all: bool  # otherwise the reviewer sees only the phases that have doubts
    commands_digest: str  # of gate.commands, with the variables' values that `described` must not show
    recent: dict[tuple[str, str], GateResult] = Factory(dict)  # results to use again, by gate and snapshot
    red_asked_by: dict[str, int] = Factory(dict)  # for each red test, the first phase to take it to the reviewer

    @property
    def gate_lines(self) -> list[str]:
        return [f"{name}: {text}" if text else name for name, text in self.described.items()]

    @property
    def reviewer_line(self) -> str:
        assert self.reviews
        return f"{self.reviews.chosen().name}, for {'every phase' if self.reviews_all else 'doubts'}"


def choose_checks(session: Session) -> Checks:
    """Raises `ConfigError` rather than go on without a check that the user counts on."""
    described = _describe_gates(session)
    gates = sorted((session.app.gates[name] for name in described), key=lambda gate: gate.reads_evidence)
    if all(gate.reads_evidence for gate in gates):
        _refuse_ignored_gates(session.app)
        if not session.app.config.is_set(GateSettings, "use"):
            gates = []  # they would have no evidence to read
    reviews, reviews_all = _choose_reviewer(session)
    if not gates and not reviews_all:
        reviews = None  # nothing can raise a doubt
    described = {gate.name: described[gate.name] for gate in gates}
    return Checks(tuple(gates), described, reviews, reviews_all, _digest_of_commands(session.app))


def _digest_of_commands(app: App) -> str:
    commands = [block["commands"] for block in app.config.blocks("gate").values() if "commands" in block]
    return sha256(json.dumps(commands, sort_keys=True).encode()).hexdigest()


def _describe_gates(session: Session) -> dict[str, str]:
    app = session.app
    orphaned = {key: owner for key, owner in app.orphaned_settings().items() if key.startswith("gate.")}
    if orphaned:
        key, owner = orphaned.popitem()
        raise ConfigError(f"{key} is set, but nothing acts on it. The loop needs the {owner} plugin.")
    described, missing = {}, []
    for name in session.settings(GateSettings).use:
        if name not in app.gates:
            missing.append(name)
        elif (text := app.gates[name].describe(session)) is not None:
            described[name] = text
    gathers_evidence = any(not app.gates[name].reads_evidence for name in described)
    if missing and (gathers_evidence or app.config.is_set(GateSettings, "use")):
        name = missing[0]
        hint = suggest(name, app.gates) or f" Install its plugin, such as gate-{name}, or change gate.use."
        raise ConfigError(f'There is no gate "{name}".{hint}')
    return described


def _refuse_ignored_gates(app: App) -> None:
    if ignored := [key for key in app.trust.pending if key in _KEYS_THAT_ADD_CHECKS]:
        raise ConfigError(
            f"This project is not trusted, so {' and '.join(ignored)} would be ignored and nothing would check the "
            "phases. Run `luxe trust`, or pass --trust-project."
        )


def _choose_reviewer(session: Session) -> tuple[Reviews | None, bool]:
    app, wanted = session.app, session.settings(GateSettings).review
    if wanted is False:
        return None, False
    if reviews := app.service(Reviews):
        reviews.chosen()
        return reviews, wanted or reviews.is_set_up
    if wanted or any(key.startswith("reviewer") for key in app.orphaned_settings()):
        raise ConfigError("A review of each phase needs the review plugin. Install it, or set gate.review to false.")
    return None, False
