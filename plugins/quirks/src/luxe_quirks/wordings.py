"""What each vendor's wording of an error means: whether to wait, compact, or give up."""

import json
import re
from contextlib import suppress

from luxe_core import HttpFailure, ProviderError, one_line

from .resets import seconds_until_reset

_OVERFLOW = (
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long|exceed_context|too many tokens|token limit"
    r"|input token count.*exceeds|maximum (prompt|allowed input) length|reduce the length|request_too_large"
    r"|inputs. tokens \+|range of input length|max_model_len"
)
_STATED_WINDOW = (
    r'"n_ctx": ?(\d+)|maximum (?:context|prompt) length (?:is|of) (\d+)|(\d+) maximum'
    r"|(?:tokens allowed|context size|context length) \(?(\d+)|context limit: \d+ \+ \d+ > (\d+)"
    r"|max_new_tokens. must be <= (\d+)|range of input length should be \[1, (\d+)|max_model_len[ =(]+(\d+)"
)
# These are worded like an overflow, but are about a rate, or about the output limit alone.
_NOT_AN_OVERFLOW = r"per min|\btpm\b|rate.?limit|max_(completion_)?tokens.? must be less than"
# Google words a limit per minute like OpenAI's spent quota; only its "PerDay" and "limit: 0" last.
_NO_MONEY = (
    r"insufficient_quota|credit.balance|insufficient (balance|credits)|spend(ing)?.limit|perday|limit: 0,"
    r"|specified api usage limit|\A(?!.*(resource_exhausted|gemini-api|reset)).*exceeded your current quota"
)
# A plan's allowance, which is spent until its window ends.
_ALLOWANCE = r"usage.limit|limit exhausted"
_NAMES_A_WINDOW = r"\breset|\b(\d+|five).?hour|try again (in|at|after)|重置"
# The service could not parse the model's call: Groq, Ollama and llama.cpp.
_BAD_CALL = r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool.call|tool call validation failed"
_BAD_CALL_ADVICE = (
    "The service could not read the tool call in your last reply, so nothing ran. "
    "Make it again, to a listed tool and with valid JSON arguments. The service said: "
)
_FILTERED = r'"(content_filter|invalid_prompt|\w+_policy(_violation)?|data_inspection_failed)"'
# llama.cpp reports these as a 500, and any service may inside a 200.
_LASTING = r"invalid_(request|argument|prompt|image|api_key)|authentication|permission|_policy|not supported|--jinja"
_ASKS_TO_WAIT = (408, 409, 429)


def read_wording(failure: HttpFailure, error: ProviderError) -> ProviderError:
    """The error that HTTP gave, corrected by what the body says."""
    said = " ".join(failure.body[:20_000].lower().split())
    text, kind, advice = f"{error}{_upstream_words(failure.body)}", error.kind, ""
    status_and_words = text[text.find("(HTTP") :]
    wait = seconds_until_reset(failure, said) if error.retry_after is None else error.retry_after
    if re.search(_BAD_CALL, said):  # first, since the body quotes whatever the model wrote
        kind, advice = "garbled", _BAD_CALL_ADVICE + status_and_words
    elif re.search(_NO_MONEY, said):
        kind, text = "quota", f"the quota is spent {status_and_words}"
    elif re.search(_ALLOWANCE, said):
        if wait is not None or re.search(_NAMES_A_WINDOW, said):
            kind, text = "passing", f"the allowance is used up for now {status_and_words}"
        else:
            kind, text = "quota", f"the quota is spent {status_and_words}"
    elif kind != "quota" and failure.status not in _ASKS_TO_WAIT:
        if re.search(_OVERFLOW, said) and not re.search(_NOT_AN_OVERFLOW, said):
            kind = "overflow"
        elif re.search(_FILTERED, said):
            kind = "declined"
        elif failure.status in (200, 500) and re.search(_LASTING, said):
            kind = "fatal"
    elif "request too large" in said:  # it is over a whole minute's allowance, so no wait would help
        return ProviderError(text, "overflow", status=413)

    window = _first_number(_STATED_WINDOW, said) if kind == "overflow" else None
    window = int(window) if window else error.window
    status = 401 if "api key expired" in said else error.status  # Google sends that as a 400
    return ProviderError(text, kind, retry_after=wait, window=window, status=status, advice=advice)


def _first_number(pattern: str, text: str) -> float | None:
    match = re.search(pattern, text)
    return float(next(filter(None, match.groups()))) if match else None


def _upstream_words(body: str) -> str:
    """OpenRouter's own message says little; that of the service behind it is in a field of its own."""
    with suppress(ValueError, TypeError, LookupError):
        return f" ({one_line(str(json.loads(body)['error']['metadata']['raw']), 400)})"
    return ""
