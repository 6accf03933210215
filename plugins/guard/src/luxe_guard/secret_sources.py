"""Finding the secrets to mask: in the environment, the workspace's `.env` files and the user's credential files."""

import codecs
import os
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice

from luxe_core import App, Effect, Run, Write, is_secrets_file
from luxe_guard.secret_values import Found, secrets_of_printout, secrets_of_text, secrets_of_variable

# Files to learn values from. Not the folders that a sandbox hides, since these include what installs need to read.
_IN_HOME = (
    *(".netrc", ".git-credentials", ".config/git/credentials", ".gitconfig", ".pgpass", ".my.cnf", ".env", ".envrc"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".config/pip/pip.conf", ".cargo/credentials.toml", ".cargo/credentials"),
    *(".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".config/composer/auth.json"),
    *(".aws/credentials", ".aws/config", ".kube/config", ".docker/config.json", ".config/containers/auth.json"),
    *(".config/gcloud/application_default_credentials.json", ".azure/msal_token_cache.json", ".vault-token"),
    *(".terraform.d/credentials.tfrc.json", ".config/gh/hosts.yml", ".config/glab-cli/config.yml"),
    *(".cache/huggingface/token", ".ssh/id_rsa", ".ssh/id_ecdsa", ".ssh/id_ed25519"),
    *(".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json", ".gemini/oauth_creds.json"),
    *(".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".secrets"),
)
_FOLDERS_IN_HOME = (".ssh", ".aws/sso/cache", ".aws/cli/cache")  # whose files may have any name
_NAMED_BY_VARIABLE = (
    *("KUBECONFIG", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("NPM_CONFIG_USERCONFIG", "NETRC", "PGPASSFILE"),
)
# In a project these are settings that the agent may read, and that may hold a secret among the rest.
_MIXED_FILES = (
    r"\.envrc.*|\.npmrc|\.yarnrc\.yml|\.flaskenv|\.secrets|env\.(local|dev|development|staging|prod|production)"
    r"|\.?secrets\.toml|.*\.tfvars|master\.key|local\.settings\.json"
    r"|(credentials|client_secret.*|service[-_]?account.*)\.json"
)
_TELLING_ENDINGS = (".env", ".toml", ".tfvars", ".key", ".json")
_FOLDER_OF_DOTENVS = "/.envs/"
# Their output holds secrets that are in no file: those of a keychain, a container, a cluster or a vault.
_PRINTS_CREDENTIALS = (
    r"(?m)(^|[;&|(]|\bexec .{0,200} ) *(env|set|export( -p)?) *($|[|;&)])"
    r"|\b(printenv|gh auth (token|status)|git credential|vault (kv|read)|op (read|item)|heroku config|security find-"
    r"|terraform (output|show|state)|(docker|podman).{0,200} (inspect|config)\b|kubectl.{0,200} secrets?\b"
    r"|aws .{0,200}\b(sts|secretsmanager|configure|ssm) |gcloud .{0,200}(print-|secrets )|az (account get-|keyvault))"
)
_TEMPLATE = r"(?i)env(rc)?\b.*\b(example|sample|template|tmpl|dist)$|^(example|sample|template)\.env$"
_NOT_THE_PROJECTS = frozenset({".git", ".luxe", "node_modules", "__pycache__", "site-packages", ".cache", ".next"})
_SIGNS_OF_A_BUILT_FOLDER = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
_SIGN_OF_A_SECRET = r"[0-9][a-z]++[0-9]|[a-z][0-9]++[a-z]|token|secret|password|key"
_MATCH_IN_A_COMMIT = r"(?m)^[^\s:]++:([^\s:]++):(?:\d+:)?(.*=.*)"
_PHRASE_OR_VARIABLE = r"(?s).* .*|[A-Z]+(_[A-Z]+)+"
MOST_FILE_BYTES = 1_000_000
_MOST_FOLDERS = 100_000
_QUICK_WALK_SECS = 0.003
_ALWAYS_CHECKED = 8  # of the top folders, and of the project's files
_REST_PER_SWEEP = 100  # the time between two looks at everything, as a multiple of the time that one takes


Stamp = tuple[int, int] | None  # the time of the last change, and the size


class SecretSources:
    """Keeps a workspace's known secrets up to date. A secret stays known after its file has changed."""

    def __init__(self, app: App, is_released: Callable[[str], bool]) -> None:
        """`is_released` tells whether the user has allowed a path to be read."""
        self._secrets, self._is_released = app.secrets, is_released
        self._top = str(app.workspace)
        self.folders: dict[str, Stamp] = {}  # all of the project's own, the top ones first
        self._unwalked = deque([self._top])
        self._project_files: dict[str, Stamp] = {}
        home = os.path.expanduser("~")
        named = [path for name in _NAMED_BY_VARIABLE for path in os.environ.get(name, "").split(os.pathsep) if path]
        remotes = f"{app.current_workspace.main_checkout}/.git/config"
        in_home = [f"{home}/{name}" for name in _IN_HOME]
        in_home += [path for folder in _FOLDERS_IN_HOME for path in _paths_in(f"{home}/{folder}")]
        self._other_files: dict[str, Stamp] = dict.fromkeys([remotes, *named, *in_home])
        self._expects_credentials = False
        self._next_sweep = 0.0
        self._expects_change = False
        self._add(found for name, value in os.environ.items() for found in secrets_of_variable(name, value))

    def before_prompt(self) -> None:
        """The user is waiting, so a large workspace's deeper folders are left for the first call."""
        self._expects_credentials = False
        self._check()
        self._walk(time.monotonic() + _QUICK_WALK_SECS)

    def before_call(self, effects: Sequence[Effect]) -> None:
        if not any(isinstance(effect, Run) for effect in effects):  # a program's output gets a look of its own
            self._check()
        self._walk()
        subjects = [effect.script for effect in effects if isinstance(effect, Run)]
        self._expects_credentials = any(re.search(_PRINTS_CREDENTIALS, script) for script in subjects)
        subjects += [effect.path.name for effect in effects if isinstance(effect, Write)]
        self._expects_change |= any(".env" in subject for subject in subjects)

    def before_output(self, output: str) -> None:
        self._expects_change |= re.search(_SIGN_OF_A_SECRET, output[:MOST_FILE_BYTES].lower()) is not None
        self._check()
        self._walk()
        if self._expects_credentials:
            self._add(secrets_of_printout(output[:MOST_FILE_BYTES]))
        if "diff --git " in output:
            self._add_from_diff(output)
        if ".env" in output:
            self._add_from_matches(output[:MOST_FILE_BYTES])

    def add_from_denied_settings(self, text: str) -> None:
        """Such a file may be denied only for its size, and hold the words of a sign-in page or a variable's name."""
        found = secrets_of_text(text, is_dotenv=False)
        self._add(one for one in found if not re.fullmatch(_PHRASE_OR_VARIABLE, one.value))

    def _check(self) -> None:
        """Look for changes: in the likeliest places always, and everywhere as often as takes 1% of the time."""
        if self._expects_change or time.monotonic() >= self._next_sweep:
            began = time.thread_time()
            self._unwalked.extend(changed(self.folders))
            changed_files = changed(self._project_files) + changed(self._other_files)
            self._expects_change = False
            self._next_sweep = time.monotonic() + (time.thread_time() - began) * _REST_PER_SWEEP
        else:
            self._unwalked.extend(changed(self.folders, _ALWAYS_CHECKED))
            changed_files = changed(self._project_files, _ALWAYS_CHECKED) + changed(self._other_files, 1)
        for path in changed_files:
            self._read(path)

    def _walk(self, deadline: float = float("inf")) -> None:
        while self._unwalked:
            with suppress(OSError):
                self._list(self._unwalked.popleft())
            if time.monotonic() > deadline and len(self.folders) > _ALWAYS_CHECKED:
                return

    def _list(self, folder: str) -> None:
        self.folders[folder] = stamp(folder)
        entries = list(os.scandir(folder))
        if folder != self._top and any(entry.name in _SIGNS_OF_A_BUILT_FOLDER for entry in entries):
            return
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                is_new = entry.path not in self.folders and entry.name not in _NOT_THE_PROJECTS
                if is_new and len(self.folders) < _MOST_FOLDERS:
                    self._unwalked.append(entry.path)
            elif _may_hold_secrets(folder, entry.name) and entry.path not in self._project_files:
                self._project_files[entry.path] = stamp(entry.path)
                self._read(entry.path)

    def _read(self, path: str) -> None:
        if self._is_released(path) or not (text := text_of(path)):
            return
        name = os.path.basename(path).lower()
        if name in ("token", ".vault-token", "master.key"):
            text = f"token={text}"
        elif name == ".pgpass":
            text = re.sub(r"(?m)^(?:[^:\n]*:){4}", "password=", text)
        if "env" in name or name.startswith((".dev.vars", ".secrets")) or _FOLDER_OF_DOTENVS in path:
            self._add_dotenv(path, text)
        else:
            self._add(secrets_of_text(text, is_dotenv=False))

    def _add_from_diff(self, output: str) -> None:
        """A diff shows the values that a secrets file had in some commit, which may be in no file now."""
        for section in output.split("diff --git ")[1:]:
            header, _, changes = re.sub(r"\x1b\[[\d;]*m", "", section).partition("\n")
            path = os.path.join(self._top, header.rpartition(" b/")[2].strip('"'))
            if _may_hold_secrets(*os.path.split(path)) and not self._is_released(path):
                self._add_dotenv(path, "\n".join(re.findall(r"(?m)^[-+ ](?!\+\+ |-- |   )(.*)", changes)))

    def _add_from_matches(self, output: str) -> None:
        """So does `git grep`, which puts the commit and the file in front of each line."""
        for name, line in re.findall(_MATCH_IN_A_COMMIT, output):
            path = os.path.join(self._top, name)
            if _may_hold_secrets(*os.path.split(path)) and not self._is_released(path):
                self._add_dotenv(path, line)

    def _add_dotenv(self, path: str, text: str) -> None:
        if found := list(secrets_of_text(text, is_dotenv=True)):
            public = _templates_in(os.path.dirname(path))
            self._add(one for one in found if one.value not in public)

    def _add(self, found: Iterable[Found]) -> None:
        by_context: dict[str, list[str]] = {}
        for value, after in found:
            by_context.setdefault(after, []).append(value)
        for after, values in by_context.items():
            self._secrets.add(*values, after=after)


def _may_hold_secrets(folder: str, name: str) -> bool:
    # Asked of every file, so most are passed over by a quick look.
    if not name.startswith((".", "id_", "env.")) and not name.lower().endswith(_TELLING_ENDINGS):
        return False
    return _FOLDER_OF_DOTENVS in f"{folder}/" or bool(re.fullmatch(_MIXED_FILES, name)) or is_secrets_file(f"/{name}")


def _paths_in(folder: str) -> list[str]:
    with suppress(OSError):
        return [f"{folder}/{name}" for name in os.listdir(folder) if not name.startswith("known_hosts")]
    return []


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


def changed(stamps: dict[str, Stamp], count: int | None = None) -> list[str]:
    """Those of the first `count` paths that have changed since this was last asked."""
    fresh = {path: now for path, seen in islice(stamps.items(), count) if (now := stamp(path)) != seen}
    stamps.update(fresh)
    return list(fresh)


def text_of(path: str) -> str:
    """A small regular file's text. A `.env` may be a pipe, from which a password manager serves it."""
    with suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                data = file.read(MOST_FILE_BYTES)
            is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves it
            return data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    return ""


def _templates_in(folder: str) -> str:
    """The text of `.env.example` and the like, whose values are public."""
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if re.search(_TEMPLATE, name)]
        return "\n".join(text_of(f"{folder}/{name}") for name in names)
    return ""
