"""Errors whose message is written for whoever reads it: the user, or the model."""

import sys
from typing import Literal

FailureKind = Literal[
    "passing",  # waiting may mend it, as with a rate limit
    "unreachable",  # no connection could be made, or something else answered in the service's place
    "garbled",  # the reply was cut, empty or unreadable
    "declined",  # the model or one of its service's filters refused to answer
    "overflow",  # the request is too large, most often for the model's window
    "quota",  # the account has nothing left
    "fatal",  # the same request would fail again
]


class LuxeError(Exception):
    """An error that Luxe expects. It is shown to the user as one line, without a traceback."""

    exit_code = 1


class ConfigError(LuxeError):
    """Bad usage or configuration: says where, and what to change."""

    exit_code = 2


class ToolError(LuxeError):
    """A tool's failure. The model reads the message as the call's result."""


class ProviderError(LuxeError):
    """A model request failed. `kind` decides whether it is tried again.

    `retry_after` is the wait in seconds that the service asked for. `window` is the real context window,
    where an overflow error states it. `status` is the HTTP status, if there was one. `advice` is for a fault of
    the model's own: it is told that before the next try.
    """

    def __init__(
        self,
        message: str,
        kind: FailureKind = "fatal",
        *,
        retry_after: float | None = None,
        window: int | None = None,
        status: int | None = None,
        advice: str = "",
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.window = window
        self.status = status
        self.advice = advice


def explain(error: BaseException) -> str:
    """One line about any exception."""
    if isinstance(error, BaseExceptionGroup):
        return explain(error.exceptions[0])
    if isinstance(error, LuxeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, UnicodeEncodeError) and (encoding := sys.getfilesystemencoding()) != "utf-8":
        character = f"U+{ord(error.object[error.start]):04X}"
        return f"This locale's encoding, {encoding}, has no {character}. To use it, start Luxe with PYTHONUTF8=1."
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
