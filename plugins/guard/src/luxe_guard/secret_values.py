"""Telling which values in variables, `.env` files and credential files are secrets, and which are ordinary words."""

import os
import re
from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

# Names are matched in upper case, with _ between their words.
_SURE_NAME = (
    r"TOKEN(?!S|IZ)|SECRET(?!AR)|PASSW(OR)?D|PASSPHRASE|(^|_)((SSH|DB|KEY|STORE)?PASS|PW|PAT)(_?\d*)$|_PWD$"
    r"|(API|ACCESS|PRIVATE|MASTER|SIGNING|ENCRYPTION|LICENSE|CLIENT)_?KEY"
)
_LIKELY_NAME = (
    r"(^|_)(KEYS?|AUTH|AUTHORIZATION|CREDENTIALS?|CREDS|COOKIE|SALT|DSN|WEBHOOK|TOKENS|EXTRAHEADER)(_BASE|_URL|_?\d*)$"
)
_ABOUT_A_SECRET = (
    r"(^|_)(ID|NAME|USER|USERNAME|EMAIL|TYPE|METHOD|MODE|PATH|FILE|DIR|SOCK|HOST|DOMAIN|ISSUER|AUDIENCE|HEADER|PREFIX"
    r"|ALGORITHM|REGION|ARN|TTL|EXPIRY|EXPIRES|EXPIRES_(AT|IN)|EXPIRATION|LENGTH|POLICY|PROVIDER|BACKEND|STORE|COMMAND"
    r"|HASHERS?|ENCODER|SCHEME|FIELD|PARAM|SCOPES?|FORMAT|PATTERN|REGEX|LIFETIME|MODEL|CLASS"
    r"|VERSION|SHA\d*|COMMIT|DIGEST|IMAGE|PUBLIC_KEY|AUTHORITY_DATA|CERTIFICATE_DATA)$|^GIT_CONFIG_KEY"
    r"|(CACHE|SORT|PARTITION|PRIMARY|FOREIGN|STORAGE|ROUTING|PROJECT|OBJECT|S3|STATE)_KEY$"
)
_PASSWORD_NAME = r"(PASSWORD|PASSWD|PASSPHRASE|PASS|PWD|SECRET|TOKEN)$"

_ISSUED_TOKEN = r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|pypi-|hf_|[sr]k[-_]|whsec_|AIza|hvs\.)[\w-]{16,}"
_ACCESS_KEY_ID = r"\bA[KS]IA[A-Z0-9]{16}\b"
_IN_CONNECTION_STRING = r"(?i);\s*(?:password|pwd|accountkey|sharedaccesskey)=([^;\s\"']+)"
_PRIVATE_KEY = r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|\Z)"
_URL_LOGIN = r"://([^/:@\s]*)(?::([^/\s]*))?@"
_RANDOM_RUN = r"[A-Za-z0-9]{16,}"
_PLACEHOLDER = (
    r"(?i:(change|replace).?(me|this|in.?prod)|your[-_ ]|[-_ ]here$|placeholder|^x+$)|^\*+$|^<.*>$|^\$[{(]|^\$[A-Z_]+$"
)
_STOCK_WORDS = (
    r"(?i)(?:(?:pass(?:word|wd)?|secret|token|key|dev(?:elopment)?|test(?:ing)?|local|admin(?:istrator)?|root|user|guest"
    r"|example|sample|default|dummy|fake|mock|demo|my|db|app|api|jwt|postgres|mysql|redis"
    r"|true|false|none|null)[-_. ]?)+"
)
_SHORTEST = 8
_LONGEST_WORD = 15

# The value is only looked ahead at, so that an assignment within another one's value is found too.
_ASSIGNMENT = (
    r"(?<![\w.-])(?P<name>[A-Za-z_][\w.-]*+)[\"']?[ \t]*(?P<sign>[=:])[ \t]*"
    r"(?=\"(?P<escaped>(?:\\.|[^\"\\])*+)\"|'(?P<quoted>[^']*+)'|(?P<bare>[^\r\n]{0,200}\S{0,8192}))"
)
# As one of several on a line: in a list of headers or options, or in what a program prints.
_NAME_AND_SIGN = r"(?<![\w.-])([\w.-]++)[\"']?[ \t]*[=:]"
_SHORT_VALUE = r"[ \t]*[\"']?(?:Bearer |Basic )?([^\s\"',;&]{8,8192})"
_MENTION = r"token|secret|pass|key|auth"
_NETRC_OR_XML = r"(?:\bpassword[ \t]+|<pass(?:word|phrase)>)\"?([^\s<\"=:][^\s<\"]*)"


class Found(NamedTuple):
    """A secret. One that is also a word counts only where it comes `after` its name."""

    value: str
    after: str = ""


def secrets_of_variable(name: str, value: str) -> Iterator[Found]:
    """What is secret in one named value."""
    yield from _unmistakable(value)
    yield from _secrets_by_name(name, value)
    if _is_lone_key(name, value) and not _is_hash(value):
        yield Found(value)
    elif re.search(_MENTION, value.lower()):
        yield from _random_values_by_name(value)


def secrets_of_printout(text: str) -> Iterator[Found]:
    """What is secret in the output of a command that prints credentials, among whatever else it prints."""
    yield from _unmistakable(text)
    yield from _random_values_by_name(text)
    for word in re.findall(r"(?m)^[\w+/.-]+=*$", text):  # a line by itself
        if _is_lone_key("", word) and not _is_hash(word):
            yield Found(word)


def _random_values_by_name(text: str) -> Iterator[Found]:
    short_value, read_up_to = re.compile(_SHORT_VALUE), 0  # no text is read as a value twice
    for name in re.finditer(_NAME_AND_SIGN, text):
        is_candidate = name.start() >= read_up_to and re.search(_MENTION, name[1].lower())
        if is_candidate and (value := short_value.match(text, name.end())):
            read_up_to = value.end()
            if _is_random(value[1]):
                yield from _secrets_by_name(name[1], value[1])


def _is_lone_key(name: str, value: str) -> bool:
    """Whether a value is one long random word. People keep keys under any name at all."""
    is_lone_word = re.fullmatch(r"[\w+/=.-]{20,}", value) and not _is_path(value)
    return bool(is_lone_word and _random_runs(value)) and not re.search(_ABOUT_A_SECRET, _words_of(name))


def _is_hash(value: str) -> bool:
    """Whether all that is random in it could be the id of a commit, a container or a build."""
    return all(re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", run) for run in _random_runs(value))


def _secrets_by_name(name: str, value: str) -> Iterator[Found]:
    words = _words_of(name)
    is_sure = bool(re.search(_SURE_NAME, words))
    if (is_sure or re.search(_LIKELY_NAME, words)) and not re.search(_ABOUT_A_SECRET, words):
        yield from _secrets_of_named(name, value, is_sure=is_sure)


def secrets_of_text(text: str, *, is_dotenv: bool) -> Iterator[Found]:
    """What is secret in a file of settings, whether it is shell, INI, YAML, JSON or TOML."""
    yield from _unmistakable(text)
    for match in re.finditer(_ASSIGNMENT, text):
        name, value = match["name"], _value_of(match)
        yield from _secrets_by_name(name, value)
        if is_dotenv and _is_lone_key(name, value):
            yield Found(value)
    if not is_dotenv:
        for password in re.findall(_NETRC_OR_XML, text):
            yield from secrets_of_variable("password", password)


def _words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).upper()


def _value_of(assignment: re.Match[str]) -> str:
    if assignment["escaped"] is not None:
        return re.sub(r"\\([\\\"$])", r"\1", assignment["escaped"])
    if assignment["quoted"] is not None:
        return assignment["quoted"]
    return re.sub(r"\s+#.*", "", assignment["bare"]).strip()


def _unmistakable(text: str) -> Iterator[Found]:
    """The secrets that their form gives away: issued tokens, private keys and the logins in URLs."""
    yield from map(Found, filter(_is_random, re.findall(_ISSUED_TOKEN, text)))
    yield from map(Found, re.findall(_ACCESS_KEY_ID, text))
    yield from map(Found, filter(_is_secret, re.findall(_IN_CONNECTION_STRING, text)))
    if "PRIVATE KEY" in text:
        for body in re.findall(_PRIVATE_KEY, text):
            yield from map(Found, re.findall(r"[A-Za-z0-9+/=]{16,}", body.replace("\\n", "\n")))
    if "://" not in text:
        return
    for user, password in re.findall(_URL_LOGIN, text):
        if _random_runs(user) or (not password and len(user) > _LONGEST_WORD and _is_random(user)):
            yield Found(user)
        if _is_secret(password):
            yield from (Found(password), Found(unquote(password)))
        elif password and not _is_stock(password):
            yield Found(password, after=f"://{user}:")
    for query in re.findall(r"://[^\s?]{1,300}+\?([^\s\"']+)", text):
        for name, value in parse_qsl(query):
            yield from secrets_of_variable("key" if name == "sig" else name, value)


def _secrets_of_named(name: str, value: str, *, is_sure: bool) -> Iterator[Found]:
    value = re.sub(r"(?i)^(authorization: *)?(bearer|basic|token) +", "", value.strip())
    if "PRIVATE KEY" in value or _is_path(value):
        return
    looks_like_key = " " not in value and (_is_random(value) or len(value) > _LONGEST_WORD)
    if value.startswith("{") or "\n" in value:  # a whole file of credentials
        yield from secrets_of_text(value, is_dotenv=False)
    elif re.match(r"[\w+]+://", value):  # as for a webhook, whose address is its password
        yield from map(Found, filter(_random_runs, re.findall(r"[\w-]+", value.split("/", 3)[-1])))
    elif _is_secret(value) and (is_sure or looks_like_key):
        yield Found(value)
        yield from _login_in_base64(value)
    elif value and re.search(_PASSWORD_NAME, _words_of(name)) and not _is_stock(value) and len(value) > 3:
        yield Found(value, after=f"{name}=")


def _login_in_base64(value: str) -> Iterator[Found]:
    """Docker, npm and HTTP keep `user:password` in this way."""
    with suppress(ValueError):
        _, _, password = a2b_base64(value, strict_mode=True).decode("ascii").partition(":")
        if password.isprintable() and _is_secret(password):
            yield Found(password)


def _is_secret(value: str) -> bool:
    """Whether a value that has a secret's name can be masked everywhere without hiding ordinary text."""
    if len(value) < _SHORTEST or (re.search(_PLACEHOLDER, value) and not _random_runs(value)):
        return False
    if len(value) > _LONGEST_WORD:
        return True
    is_one_word = re.fullmatch(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    is_unpronounceable = re.search(r"(?i)[b-df-hj-np-tv-xz]{5}", value)
    return not _is_stock(value) and (not is_one_word or bool(is_unpronounceable))


def _is_stock(value: str) -> bool:
    """Whether it is one of the passwords that every development set-up has."""
    return bool(re.fullmatch(_STOCK_WORDS, value) or re.search(_PLACEHOLDER, value))


def _is_path(value: str) -> bool:
    if not value.startswith(("/", "~/", "./", "../")):
        return re.fullmatch(r"[\w./-]+\.(pem|key|json|p12|crt|pub|ya?ml)", value) is not None
    return not _random_runs(value) or "." in value or os.path.exists(value)


def _is_random(value: str) -> bool:
    """Whether digits, small letters and capitals take turns more often than they do in names."""
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z]{2})", value)) >= 3


def _random_runs(value: str) -> list[str]:
    return [run for run in re.findall(_RANDOM_RUN, value) if _is_random(run)]
