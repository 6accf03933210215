"""When a service says that a limit ends, in all the ways that they say it besides `Retry-After`."""

import re
import time
from contextlib import suppress
from datetime import datetime

from luxe_core import HttpFailure

_UNIT_SECS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)(?:ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?|ays?)?(?![a-z])"
_DURATION = rf'(?:"retrydelay": ?"|(?:try again|retry|resets?) (?:in|after) ~?)((?:{_AMOUNT}[ ,]*(?:and )?)+)'
_SECONDS_FIELD = r'"resets?_(?:in|after)_seconds": ?(\d+)'
_EPOCH_FIELD = r'"(?:resets?_at|x-ratelimit-reset)": ?"?(\d{10})'  # milliseconds have three digits more
# A time with no zone, as Z.ai gives Beijing's, is left alone: asking again now and then is safer than a wrong guess.
_MOMENT = r"reset\w*\W+(?:at |on )?(\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z\b|utc\b|[+-]\d\d:?\d\d)"
_RESET_HEADERS = ("anthropic-ratelimit-unified-reset", "x-ratelimit-reset")


def seconds_until_reset(failure: HttpFailure, said: str) -> float | None:
    """`said` is the failure's body, in lower case."""
    if duration := re.search(_DURATION, said):
        return sum(float(count) * _UNIT_SECS[unit] for count, unit in re.findall(_AMOUNT, duration[1]))
    if field := re.search(_SECONDS_FIELD, said):
        return float(field[1])
    moment = _moment_of_reset(failure, said)
    return moment - time.time() + 1 if moment and moment > time.time() else None


def _moment_of_reset(failure: HttpFailure, said: str) -> float | None:
    if field := re.search(_EPOCH_FIELD, said):
        return float(field[1])
    if written := re.search(_MOMENT, said):
        with suppress(ValueError):
            return datetime.fromisoformat((written[1] + written[2].replace("utc", "z")).upper()).timestamp()
    if failure.status == 429:  # these headers come with any response
        for name in _RESET_HEADERS:
            if epoch := re.fullmatch(r"(\d{10})(\d{3})?", failure.headers.get(name, "")):
                return float(epoch[1])
    return None
