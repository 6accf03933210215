"""What each vendor's wording of an error means: whether to wait, compact, or give up."""

import json
import re
from contextlib import suppress

from luxe_core import HttpFailure, ProviderError, one_line

_OVERFLOW = (
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long|exceed_context|too many tokens|token limit"
    r"|input token count.*exceeds|maximum (prompt|allowed input) length|reduce the length|request_too_large"
)
_STATED_WINDOW = (
    r'"n_ctx": ?(\d+)|maximum (?:context|prompt) length (?:is|of) (\d+)|(\d+) maximum'
    r"|(?:tokens allowed|context size|context length) \(?(\d+)"
)
# Google words a limit per minute like OpenAI's spent quota; only its "PerDay" and "limit: 0" last.
_QUOTA = (
    r"insufficient_quota|credit.balance|insufficient (balance|credits)|usage.limit|spend(ing)?.limit|perday|limit: 0,"
    r"|\A(?!.*(resource_exhausted|gemini-api)).*exceeded your current quota"
)
# llama.cpp reports these as a 500, and any service may inside a 200.
_LASTING = r"invalid_(request|argument|prompt|image|api_key)|authentication|permission|_policy|not supported|--jinja"
_STATED_WAIT = r'(?:"retrydelay": ?"|(?:try again|retry) in )(\d+(?:\.\d+)?)s'
_ASKS_TO_WAIT = (408, 409, 429)


def read_wording(failure: HttpFailure, error: ProviderError) -> ProviderError:
    """The error that HTTP gave, corrected by what the body says."""
    said = " ".join(failure.body[:20_000].lower().split())
    text, kind = f"{error}{_upstream_words(failure.body)}", error.kind
    if re.search(_QUOTA, said):
        kind, text = "quota", "the quota is spent " + text[text.find("(HTTP") :]
    elif kind != "quota" and failure.status not in _ASKS_TO_WAIT:
        if re.search(_OVERFLOW, said) and not re.search(r"rate.?limit", said):
            kind = "overflow"
        elif failure.status in (200, 500) and re.search(_LASTING, said):
            kind = "fatal"

    window = _first_number(_STATED_WINDOW, said) if kind == "overflow" else None
    wait = _first_number(_STATED_WAIT, said) if error.retry_after is None else error.retry_after
    return ProviderError(text, kind, retry_after=wait, window=int(window) if window else error.window)


def _first_number(pattern: str, text: str) -> float | None:
    match = re.search(pattern, text)
    return float(next(filter(None, match.groups()))) if match else None


def _upstream_words(body: str) -> str:
    """OpenRouter's own message says little; that of the service behind it is in a field of its own."""
    with suppress(ValueError, TypeError, LookupError):
        return f" ({one_line(str(json.loads(body)['error']['metadata']['raw']), 400)})"
    return ""
