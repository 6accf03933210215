"""Whether a failed request is tried again, and after how long."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..basics.errors import FailureKind, ProviderError
from ..spec.core_settings import NetworkSettings

if TYPE_CHECKING:
    from .session import Session

_GARBLED_RETRIES = 3  # each one is paid for, however patient the run
_DECLINED_RETRIES = 2
_FIRST_CONTACT_RETRIES = 4
_TRIES_TAKEN_ON_TRUST = 4  # after these, a service that keeps saying "retry at once" is backed off from all the same
_FIRST_BACKOFF_SECS = 0.5
_LONGEST_BACKOFF_SECS, _LONGEST_PATIENT_BACKOFF_SECS = 30, 300


class Retries:
    """The tries of one request."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._settings = session.settings(NetworkSettings)
        self._failures: list[FailureKind] = []
        self._waited = 0.0

    def next_delay(self, error: ProviderError) -> float:
        """The seconds to wait before the next try. Raises the error if there is to be none."""
        if not self.has_another_for(error.kind):
            raise error
        delay = self._delay(error)
        if self._waited + delay > self._settings.max_wait_secs:
            said = str(error).rstrip(".")
            wait = f"{delay:.0f} s" if delay < 120 else f"{delay / 60:.0f} minutes"
            raise ProviderError(f"{said}. Waiting {wait} more would pass network.max_wait_secs.", error.kind)
        self._failures.append(error.kind)
        self._waited += delay
        return delay

    def has_another_for(self, kind: FailureKind) -> bool:
        """Whether a failure of this kind is tried again. An outage uses up none of the tries for bad replies."""
        configured, is_patient = self._settings.retries, self._settings.is_patient
        if configured is not None and len(self._failures) >= configured:
            return False
        so_far = self._failures.count(kind)
        match kind:
            case "garbled":
                return so_far < _GARBLED_RETRIES
            case "declined":  # filters err, and a person who is there can decide for themselves
                return is_patient and so_far < _DECLINED_RETRIES
            case "unreachable" if not self._service_has_answered():  # the address is more likely wrong than down
                return is_patient and so_far < _FIRST_CONTACT_RETRIES
        return kind in ("passing", "unreachable")

    def _delay(self, error: ProviderError) -> float:
        if error.advice:  # the service is well, and the request will differ
            return 0
        longest = _LONGEST_PATIENT_BACKOFF_SECS if self._settings.is_patient else _LONGEST_BACKOFF_SECS
        failures = len(self._failures)
        backoff = min(_FIRST_BACKOFF_SECS * 2.0 ** min(failures, 16), longest)
        if error.retry_after is None:
            return backoff
        return error.retry_after if failures < _TRIES_TAKEN_ON_TRUST else max(error.retry_after, backoff)

    def _service_has_answered(self) -> bool:
        """Whether it has in this process, or before this session was resumed."""
        session = self._session
        provider = session.model.provider
        was_billed = any(model.startswith(f"{provider}/") for model in session.ledger)
        return was_billed or provider in session.app.models.answered
