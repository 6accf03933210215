"""What HTTP itself says of a failed request. Plugins read each service's own wording, in `luxe_read_error`."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from ..basics.errors import FailureKind, ProviderError
from ..basics.text import one_line
from ..spec.models import HttpFailure

_KINDS: dict[int, FailureKind] = {402: "quota", 408: "passing", 409: "passing", 413: "overflow", 429: "passing"}
_LEADS = {401: "the key was refused", 402: "the quota is spent", 403: "access was refused"}


def standard_error(failure: HttpFailure) -> ProviderError:
    """The error that a failure's status and headers stand for, with the service's message."""
    status, message = _status_and_message(failure)
    kind = _kind(status)
    if failure.is_web_page:
        message = _describe_page(failure.body)
        if kind == "fatal":  # the service never saw the request: its gateway may be restarting
            kind = "unreachable"
    text = f"{_LEADS.get(status, 'error')} (HTTP {status}): {one_line(message, 400) or 'no reason given'}"
    return ProviderError(text, kind, retry_after=_retry_after(failure.headers), status=status)


def _describe_page(html: str) -> str:
    title = re.search(r"(?i)<title[^<>]*>([^<]+)", html)
    words = title[1] if title else re.sub(r"<[^<>]*>", " ", html)
    return f'a web page, "{one_line(words, 200)}"'


def _status_and_message(failure: HttpFailure) -> tuple[int, str]:
    """Both as the body gives them, where it is the usual JSON. An error inside a stream may name its real status."""
    status, message = failure.status, failure.body
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        data = json.loads(failure.body)
        if isinstance(data, list):
            data = data[0]
        error = data.get("error") or data
        message = error if isinstance(error, str) else str(error["message"])
        if status == 200 and error.get("code") in range(400, 600):
            status = error["code"]
        if (field := error.get("param")) and str(field) not in message:
            message = f"{one_line(message, 320)} (about {field})"
    return status, message


def _kind(status: int) -> FailureKind:
    is_the_servers_fault = status == 200 or status >= 500
    return _KINDS.get(status, "passing" if is_the_servers_fault else "fatal")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        from email.utils import parsedate_to_datetime

        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
