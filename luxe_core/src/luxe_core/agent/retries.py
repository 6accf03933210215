"""Whether a failed request is tried again, and after how long."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..basics.errors import ProviderError
from ..spec.core_settings import NetworkSettings

if TYPE_CHECKING:
    from .session import Session

_GARBLED_RETRIES = 3  # each one is paid for, however patient the run
_FIRST_CONTACT_RETRIES = 4
_TRIES_TAKEN_ON_TRUST = 4  # after these, a service that keeps saying "retry at once" is backed off from all the same
_FIRST_BACKOFF_SECS, _LONGEST_BACKOFF_SECS = 0.5, 300


class Retries:
    """The tries of one request."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._failures = 0
        self._waited = 0.0

    def next_delay(self, error: ProviderError) -> float:
        """The seconds to wait before the next try. Raises the error if there is to be none."""
        settings = self._session.settings(NetworkSettings)
        allowed = self._allowed_retries(error, settings.retries)
        if allowed is not None and self._failures >= allowed:
            raise error
        delay = self._delay(error.retry_after)
        if self._waited + delay > settings.max_wait_secs:
            raise ProviderError(f"{error}. Waiting {delay:.0f} s more would pass network.max_wait_secs.", error.kind)
        self._failures += 1
        self._waited += delay
        return delay

    def _allowed_retries(self, error: ProviderError, configured: int | None) -> int | None:
        """None is as many as there is time for."""
        match error.kind:
            case "garbled":
                return _GARBLED_RETRIES if configured is None else min(configured, _GARBLED_RETRIES)
            case "unreachable" if not self._service_has_answered():
                # The address is more likely wrong than down, so only a run that is set to be patient waits.
                return _FIRST_CONTACT_RETRIES if configured is None else 0
            case "passing" | "unreachable":
                return configured
        return 0

    def _delay(self, asked_for: float | None) -> float:
        backoff = min(_FIRST_BACKOFF_SECS * 2.0 ** min(self._failures, 16), _LONGEST_BACKOFF_SECS)
        if asked_for is None:
            return backoff
        return asked_for if self._failures < _TRIES_TAKEN_ON_TRUST else max(asked_for, backoff)

    def _service_has_answered(self) -> bool:
        """Whether it has in this process, or before this session was resumed."""
        session = self._session
        provider = session.model.provider
        was_billed = any(model.startswith(f"{provider}/") for model in session.ledger)
        return was_billed or provider in session.app.models.answered
