"""What each vendor's wording of an error means: whether to wait, compact, or give up.

Each pattern is searched for in the failure's body, in lower case.
"""

import json
import re
from contextlib import suppress

from luxe_core import HttpFailure, ProviderError, one_line

from .resets import seconds_until_reset

_OVERFLOW = (
    r"context[ _](length|window|size|limit)|exceed_context|max_model_len",
    r"(prompt|input) (is )?too long|maximum (prompt|allowed input) length|reduce the length",
    r"too many tokens|token limit|request_too_large",
    r"(prompt|input) (token count|tokens|length)\b.{0,40}\bexceed",  # Gemini, OpenAI and Copilot
    r"input token count is \d+ but",  # Vertex
    r"prompt exceeds max",  # Z.ai
    r"range of input length",  # Alibaba
    r"inputs. tokens \+",  # Hugging Face
)
# The group in each is the size of the window.
_STATED_WINDOW = (
    r'"n_ctx": ?(\d+)',
    r"maximum (?:context|prompt|allowed input) length (?:is|of) (\d+)",
    r"(\d+) maximum",
    r"(?:tokens allowed|context size|context length) (?:is )?\(?(\d+)",
    r"context limit: \d+ \+ \d+ > (\d+)",
    r"max_new_tokens. must be <= (\d+)",
    r"range of input length should be \[1, ?(\d+)",
    r"max_model_len[ =(]+(\d+)",
    r"token count (?:is|of) \d+ (?:but model only supports up to|exceeds the limit of) (\d+)",
    r"(?:model token limit:|tokens exceed the configured limit of|current length is \d+ while limit is) (\d+)",
)
# These are worded like an overflow, but are about a rate, or about the output limit alone.
_NOT_AN_OVERFLOW = (r"per min|\btpm\b|rate.?limit|throttl|please wait", r"max_(completion_)?tokens.? must be less than")
_TOO_MANY_BYTES = r"(body|payload size) exceeds.{0,30} bytes"

# These pass within minutes, though their status or the rest of their words say otherwise.
_PASSING = (
    r"error-code#token-limit",  # Alibaba words its limit per minute like OpenAI's spent quota, but for this link
    r"in_flight_budget",  # OpenRouter's 402 while other requests hold the balance
    r"overloaded_error",  # a gateway may pass it on under any status
)
_NO_MONEY = (
    r"insufficient_quota|exceeded_current_quota_error|budget_exceeded|budget has been exceeded",
    r"credit.balance|insufficient (balance|credits)|spend(ing)?.limit|specified api usage limit",
    r"perday|limit: 0,",  # the only ones of Google's quotas that last
)
_OVER_QUOTA = "exceeded your current quota"  # OpenAI means money by it; others mean a limit that ends
_SIGNS_THAT_A_QUOTA_RETURNS = r"resource_exhausted|gemini-api|reset"
# A plan's allowance, which is spent until its window ends.
_ALLOWANCE = r"usage.limit|limit exhausted"
_NAMES_A_WINDOW = r"\breset|\b(\d+|five).?hour|try again (in|at|after)|session usage|for this period|重置"

# The service could not parse the model's call: Groq, Ollama and llama.cpp.
_BAD_CALL = r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool.call|tool call validation failed"
_BAD_CALL_ADVICE = (
    "The service could not read the tool call in your last reply, so nothing ran. "
    "Make it again, to a listed tool and with valid JSON arguments. The service said: "
)
_FILTERED = (
    r'"(content_filter|invalid_prompt|\w+_policy(_violation)?|data_inspection_failed)"',
    r"blocked by content filtering",  # Anthropic
)
# llama.cpp reports these as a 500, and any service may inside a 200.
_LASTING = r"invalid_(request|argument|prompt|image|api_key)|authentication|permission|_policy|not supported|--jinja"

_ASKS_TO_WAIT = (408, 409, 429)
# Bedrock's failed model, Groq's full flex tier, and a request that Google dropped.
_VENDORS_PASSING_STATUSES = (424, 498, 499)


def read_wording(failure: HttpFailure, error: ProviderError) -> ProviderError:
    """The error that HTTP gave, corrected by what the body says."""
    if failure.is_web_page:  # a gateway's, whose words say nothing of the request
        return error
    said = without_thousands_commas(" ".join(failure.body[:20_000].lower().split()))

    def says(*patterns: str) -> bool:
        return any(re.search(pattern, said) for pattern in patterns)

    text, kind, status, advice = f"{error}{_upstream_words(failure.body)}", error.kind, error.status, ""
    status_and_words = text[text.find("(HTTP") :]
    wait = seconds_until_reset(failure, said) if error.retry_after is None else error.retry_after
    is_out_of_money = says(*_NO_MONEY) or (says(_OVER_QUOTA) and not says(_SIGNS_THAT_A_QUOTA_RETURNS))
    if says(_BAD_CALL):  # first, since the body quotes whatever the model wrote
        kind, advice = "garbled", _BAD_CALL_ADVICE + status_and_words
    elif says(*_PASSING) and not says("free allocated quota"):
        kind, text = "passing", f"the service is busy {status_and_words}"
    elif is_out_of_money:
        kind, text = "quota", f"the quota is spent {status_and_words}"
    elif says(_ALLOWANCE):
        if wait is not None or says(_NAMES_A_WINDOW):
            kind, text = "passing", f"the allowance is used up for now {status_and_words}"
        else:
            kind, text = "quota", f"the quota is spent {status_and_words}"
    elif kind == "quota" or failure.status in _ASKS_TO_WAIT:
        if says("request too large"):  # it is over a whole minute's allowance, so no wait would help
            return ProviderError(text, "overflow", status=413)
    elif says(_TOO_MANY_BYTES):
        return ProviderError(text, "overflow", status=413)
    elif says(*_OVERFLOW) and not says(*_NOT_AN_OVERFLOW):
        kind = "overflow"
    elif says(*_FILTERED):
        kind = "declined"
    elif failure.status in (200, 500) and says(_LASTING):
        kind = "fatal"
    elif status in _VENDORS_PASSING_STATUSES:
        kind = "passing"

    if says("api key (expired|not valid)"):  # Google sends those as a 400
        status = 401
    window = _stated_window(said) if kind == "overflow" else None
    return ProviderError(text, kind, retry_after=wait, window=window or error.window, status=status, advice=advice)


def without_thousands_commas(text: str) -> str:
    """The text with 128,000 written as 128000. A range such as [1,512] keeps its comma."""
    return re.sub(r"(?<=\d)(?<!\[\d),(?=\d{3}\b)", "", text)


def _stated_window(said: str) -> int | None:
    match = re.search("|".join(_STATED_WINDOW), said)
    return int(next(filter(None, match.groups()))) if match else None


def _upstream_words(body: str) -> str:
    """OpenRouter's own message says little; that of the service behind it is in a field of its own."""
    with suppress(ValueError, TypeError, LookupError):
        return f" ({one_line(str(json.loads(body)['error']['metadata']['raw']), 400)})"
    return ""
