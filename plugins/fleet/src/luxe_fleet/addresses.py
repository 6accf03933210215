"""The list of repositories: one URL or path a line."""

import os
import re
from collections import Counter
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from luxe_core import App, ConfigError, read_text

_MOST_REPOSITORIES = 5000
_LONGEST_LINE = 300
_COMMENT = re.compile(r"(^|\s)#.*")
_SHORTEST_TOKEN = 20  # a shorter name before the @ is a user's, as in the URLs that Azure DevOps and Bitbucket give
_URL = re.compile(
    r"(?P<scheme>[A-Za-z][\w+.-]*)://"
    r"(?:(?P<user>[^/]*|[^/:]*:(?!\d+/).*)@)?"  # a password may hold a slash, and a path an @
    r"(?P<host>[^/@]*)(?P<path>[^?]*)(?P<query>\?.*)?"
)
_SCP_FORM = re.compile(r"[^-/:][^/:]*:")  # as in git@host:team/api.git


def read_list(app: App, file: Path) -> dict[str, str]:
    """Each repository's address, in order and without credentials, with the URL as it was written."""
    found: dict[str, tuple[str, str]] = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if written := _COMMENT.sub("", line).strip().strip('"'):
            address, url = _understand(app, written, file.resolve().parent)
            if len(address) > _LONGEST_LINE or not address.isprintable():
                raise ConfigError(f"{file}, line {number}: this is not the URL or path of one repository.")
            found.setdefault(key_of(address), (address, url))
    if not found:
        raise ConfigError(f"{file} names no repository. Write one URL or path a line.")
    if len(found) > _MOST_REPOSITORIES:
        raise ConfigError(
            f"{file} names {len(found):,} repositories, and the most is {_MOST_REPOSITORIES:,}. Split it."
        )
    return dict(found.values())


def _understand(app: App, written: str, list_folder: Path) -> tuple[str, str]:
    """A line's address, which is fit to be stored and shown, and the URL that git is to use."""
    if written.lower().startswith("file://"):
        written = unquote(written[len("file://") :])
    if url := _URL.fullmatch(written):
        scheme, user = url["scheme"].lower(), url["user"] or ""
        name, _, password = user.partition(":")
        is_ssh = "ssh" in scheme
        is_token = not is_ssh and len(name) >= _SHORTEST_TOKEN and name not in url["path"]
        for secret in [password, name] if is_token else [password]:
            app.secrets.add(secret, unquote(secret))
        app.secrets.add(url["query"] or "")
        login = f"{name}@" if is_ssh and name else ""
        return f"{scheme}://{login}{url['host'].lower()}{url['path']}".rstrip("/"), written
    if _SCP_FORM.match(written):
        return written.rstrip("/"), written
    # An absolute path cannot be taken for one of git's options.
    candidates = [folder / os.path.expanduser(written) for folder in (list_folder, Path.cwd())]
    path = os.path.realpath(next(filter(os.path.exists, candidates), candidates[0]))
    return path, path


def _parts(address: str) -> list[str]:
    return [part for part in re.split(r"[/:]", address.removesuffix(".git")) if part] or ["repository"]


def folder_name(address: str) -> str:
    """What `git clone` would call its folder, in characters that are safe anywhere."""
    return re.sub(r"[^\w.-]", "-", _parts(address)[-1], flags=re.ASCII).strip(".-")[:60] or "repository"


def key_of(address: str) -> str:
    """A file name that no other repository has, and that is the same for each spelling of this one's address."""
    if address.startswith("/"):
        identity = address.removesuffix("/.git")
    else:
        identity = "/".join(_parts(re.sub(r"^(\w+://)?([^@/]*@)?", "", address)))
    return f"{folder_name(address)}-{sha256(identity.encode()).hexdigest()[:10]}"


def short_names(addresses: Collection[str]) -> dict[str, str]:
    """For each address, as much of its end as tells it from the others: `api`, or `team/api`."""
    names: dict[str, str] = {}
    for length in range(1, max((len(_parts(address)) for address in addresses), default=0) + 1):
        endings = {address: "/".join(_parts(address)[-length:]) for address in addresses if address not in names}
        counts = Counter(endings.values())
        names |= {address: ending for address, ending in endings.items() if counts[ending] == 1}
    return {address: names.get(address, address) for address in addresses}
