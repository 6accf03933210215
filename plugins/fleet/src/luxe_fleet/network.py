"""git commands that talk to a remote, with nobody there to answer them."""

import asyncio
import os
import re
from collections.abc import Mapping
from pathlib import Path

from luxe_core import GitError, git

_LONGEST_SECS = 3600
# The user's ways of reaching a remote, which Luxe's own git calls otherwise leave out.
_PASSED_ON = (
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_ASKPASS",
    "GIT_PROXY_",
    "GIT_HTTP_",
    "GIT_CONFIG_SYSTEM",
    "GIT_ALLOW_PROTOCOL",
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "300",
}
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")  # git shows a token that stands in the place of a name
_SIGNS_IN = re.compile(r"^credential\.|\.extraheader=|https?://[^/\s]*@", re.IGNORECASE)  # in "key=value"
_SERVER = re.compile(r"https?://[^/]+/")
_WITHHELD = ("TEMPORAL_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
_NOWHERE = "/dev/null/only-the-fleet-may-push"
_CHATTER = re.compile(r" To \S+(?= !)|[0-9a-f]{40,} -> | error: failed to push some refs.*| hint: .*")


class Remote:
    """The way to one repository's server. Commands run in `cwd`, which must be out of the agent's reach.

    `url` is the address as the list has it, and may hold credentials. It reaches git through the environment, and is
    in no file and no command line.
    """

    def __init__(self, cwd: Path, address: str, url: str) -> None:
        self.address, self._cwd, self._url = address, cwd, url

    async def git(
        self, *arguments: str, env: Mapping[str, str] | None = None, settings: Mapping[str, str] | None = None
    ) -> str:
        """It has no terminal, so it fails where it would ask for a password."""
        users = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        env = {**_UNATTENDED, **users, **(env or {})}
        in_force = dict([*_settings_in_the_environment(), *self._sign_in(), *(settings or {}).items()])
        try:
            async with asyncio.timeout(_LONGEST_SECS):
                output = await git(self._cwd, *arguments, env=env, programs=in_force)
        except TimeoutError:
            raise GitError(f"git {arguments[0]}: it did not end within an hour") from None
        except GitError as error:
            raise GitError(_CREDENTIALS.sub("", str(error).replace(self._url, self.address))) from None
        return os.fsdecode(output)

    def _sign_in(self) -> list[tuple[str, str]]:
        """Settings that put the credentials back: for the repository, and for submodules on its server."""
        if self._url == self.address:
            return []
        pairs = [(self._url, self.address)]
        if (signed := _SERVER.match(self._url)) and (plain := _SERVER.match(self.address)):
            pairs.append((signed[0], plain[0]))
        return [(f"url.{url}.insteadOf", address) for url, address in pairs]


class Courier:
    """A bare repository in `folder` that fetches and pushes for a clone, and shares only that clone's objects.

    The clone itself never reaches the remote, since the agent could set a proxy or a program in its configuration.
    """

    def __init__(self, remote: Remote, folder: Path, clone: Path) -> None:
        self.remote, self.folder = remote, folder
        self._env = {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": str(clone / ".git/objects")}

    async def git(self, *arguments: str, settings: Mapping[str, str] | None = None) -> str:
        return await self.remote.git(*arguments, env=self._env, settings=settings)


def environment_for_the_agent(address: str) -> dict[str, str]:
    """This process's variables, without Temporal's or git's credentials. `git push` to `address` fails under them."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
    settings = [(key, value) for key, value in _settings_in_the_environment() if not _SIGNS_IN.search(f"{key}={value}")]
    settings.append((f"url.{_NOWHERE}.pushInsteadOf", address))
    for index, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env | {"GIT_CONFIG_COUNT": str(len(settings))}


def _settings_in_the_environment() -> list[tuple[str, str]]:
    """CI systems give git its credentials this way."""
    indices = range(int(os.environ.get("GIT_CONFIG_COUNT") or 0))
    return [(os.environ.get(f"GIT_CONFIG_KEY_{n}", ""), os.environ.get(f"GIT_CONFIG_VALUE_{n}", "")) for n in indices]


def cause_of(error: GitError) -> str:
    """What a person needs of git's message."""
    cause = _CHATTER.sub("", str(error).partition(": ")[2].removeprefix("fatal: "))
    if "terminal prompts disabled" in cause:
        return f"{cause}. Nobody is there to type a password: give git a credential helper or an SSH key."
    return cause
