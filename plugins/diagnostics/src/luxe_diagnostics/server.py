"""One running language server: the files that it has open, and the three ways to learn their errors."""

import asyncio
import itertools
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from luxe_core import App, Json, explain

from .errors import Error
from .finding import Launch, finder_of
from .kinds import language_of
from .rpc import Channel, ServerError

_PULL = "textDocument/diagnostic"
_TSSERVER = "typescript.tsserverRequest"
_ERROR = 1  # the protocol's highest severity, which a diagnostic without one also has
_STDERR_BYTES = 2000
# A server that only pushes never says that it has finished, and may send nothing if nothing has changed.
_FIRST_PUSH_SECS = 20
_PUSH_SECS = 2
_QUIET_SECS = 0.1
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},  # pyright offers it in no other way
    },
    "experimental": {"serverStatusNotification": True},
}
# Requests that need only an empty answer.
_ACKNOWLEDGED = (
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
)


class LanguageServer:
    """What an open file holds is what Luxe last sent, whatever is on disk. So a file's past can be checked too."""

    def __init__(self, app: App, launch: Launch) -> None:
        self._app, self._launch = app, launch
        self._channel: Channel | None = None
        self._texts: dict[Path, str] = {}  # of the open files
        self._versions: dict[Path, int] = {}
        self._next_version = itertools.count(1)
        self._errors: dict[Path, list[Error]] = {}  # known to hold as things stand
        self._pushed: dict[Path, list[Error]] = {}
        self._unanswered: set[Path] = set()  # changed since their errors were last pushed
        self._news = asyncio.Event()
        self._can_pull = self._fronts_tsserver = self._hears_saves = False
        self._is_loading = launch.kind.name == "rust-analyzer"  # which finds no error until it has read the project

    @property
    def channel(self) -> Channel:
        assert self._channel
        return self._channel

    @property
    def has_ended(self) -> bool:
        return self._channel is not None and not self._channel.is_open

    @property
    def _can_be_asked(self) -> bool:
        """For a file's errors. Any other server only pushes them."""
        return self._can_pull or self._fronts_tsserver

    async def start(self) -> None:
        launch = self._launch
        argv = [str(launch.program), *launch.kind.command[1:]]
        try:
            process = self._app.runner.start(
                argv, cwd=launch.root, env=self._environment(), limit=_STDERR_BYTES, talk=True, helper=True
            )
        except OSError as error:
            raise ServerError(f"it could not be started ({explain(error)})") from None
        folders = [{"uri": launch.root.as_uri(), "name": launch.root.name}]
        handlers = {
            **dict.fromkeys(_ACKNOWLEDGED, lambda params: None),
            "workspace/workspaceFolders": lambda params: folders,
            "workspace/configuration": self._on_configuration,
            "client/registerCapability": self._on_registration,
            "textDocument/publishDiagnostics": self._on_push,
            "experimental/serverStatus": self._on_status,
        }
        channel = Channel(process, handlers)
        await channel.open()
        self._channel = channel
        greeting = {
            "processId": os.getpid(),
            "clientInfo": {"name": "luxe"},
            "rootUri": launch.root.as_uri(),
            "workspaceFolders": folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": launch.kind.initialization_options,
        }
        offered = (await channel.request("initialize", greeting))["capabilities"]
        self._can_pull |= offered.get("diagnosticProvider") is not None
        self._fronts_tsserver = _TSSERVER in (offered.get("executeCommandProvider") or {}).get("commands", ())
        sync = offered.get("textDocumentSync")
        self._hears_saves = isinstance(sync, dict) and sync.get("save") not in (None, False)
        channel.notify("initialized", {})

    def _environment(self) -> dict[str, str]:
        launch = self._launch
        env = {}
        if not launch.needs_trust:  # or it might run the `python`, `node` or `go` of an activated environment
            env["PATH"] = os.pathsep.join(finder_of(self._app).users_path())
        if launch.virtual_environment:
            env["VIRTUAL_ENV"] = str(launch.virtual_environment)
        return env | launch.kind.env

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()

    # What the server is told

    def show(self, texts: Mapping[Path, str]) -> None:
        """Have just these files open, with these texts."""
        for path in self._texts.keys() - texts.keys():
            self._tell("textDocument/didClose", path)
            self._pushed.pop(path, None)
            self._unanswered.discard(path)
        for path, text in texts.items():
            if self._texts.get(path) == text:
                continue
            version = self._versions[path] = next(self._next_version)
            self._unanswered.add(path)
            if path in self._texts:
                self._tell("textDocument/didChange", path, {"version": version}, contentChanges=[{"text": text}])
            else:
                language = language_of(path, self._launch.kind)
                self._tell("textDocument/didOpen", path, {"version": version, "languageId": language, "text": text})
        self._texts = dict(texts)

    def saved(self, paths: Iterable[Path]) -> None:
        """Some servers check a file only when it is saved."""
        if self._hears_saves and not self._can_be_asked:
            for path in self._texts.keys() & paths:
                self._tell("textDocument/didSave", path)

    def changed_on_disk(self, changes: Mapping[Path, int]) -> None:
        """Each path with the protocol's number for created, changed or deleted."""
        if changes:
            self._errors.clear()
            events = [{"uri": path.as_uri(), "type": change} for path, change in changes.items()]
            self.channel.notify("workspace/didChangeWatchedFiles", {"changes": events})

    def forget_errors(self) -> None:
        self._errors.clear()

    def _tell(self, method: str, path: Path, document: Json | None = None, **more: Any) -> None:
        self._errors.clear()  # a change to one file can cause an error in any other
        self.channel.notify(method, {"textDocument": {"uri": path.as_uri(), **(document or {})}, **more})

    # What it is asked

    async def errors(self) -> list[Error]:
        """Those in the open files, as they are now."""
        while self._is_loading:
            await self._wait_for_news(None)
        if not self._can_be_asked:
            await self._wait_for_pushes()
        if self._can_be_asked:  # the offer may have come during the wait
            ask = self._ask_tsserver if self._fronts_tsserver else self._pull
            for path in [path for path in self._texts if path not in self._errors]:
                self._errors[path] = await ask(path)
        else:
            self._errors = {path: self._pushed.get(path, []) for path in self._texts}
        return [error for path in self._texts for error in self._errors[path]]

    async def _pull(self, path: Path) -> list[Error]:
        report = await self.channel.request(_PULL, {"textDocument": {"uri": path.as_uri()}})
        return _errors_among(path, (report or {}).get("items") or ())

    async def _ask_tsserver(self, path: Path) -> list[Error]:
        """typescript-language-server only pushes, late, in parts and with no version. But it passes requests on."""
        errors = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            request = {"command": _TSSERVER, "arguments": [command, {"file": path.as_uri()}]}
            reply = await self.channel.request("workspace/executeCommand", request)
            if "body" not in (reply or {}):
                raise ServerError("its tsserver gave no answer")
            errors += [
                Error(path, one["start"]["line"] - 1, one["start"]["offset"] - 1, f"TS{one['code']}", one["text"])
                for one in reply["body"]
                if one["category"] == "error"
            ]
        return errors

    async def _wait_for_pushes(self) -> None:
        if not self._unanswered:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_PUSH_SECS if self._pushed else _FIRST_PUSH_SECS):
                while self._unanswered and not self._can_pull:
                    await self._wait_for_news(None)
                while not self._can_pull:  # the files that depend on those may follow
                    await self._wait_for_news(_QUIET_SECS)
        self._unanswered.clear()

    async def _wait_for_news(self, seconds: float | None) -> None:
        self._news.clear()
        async with asyncio.timeout(seconds):
            await self.channel.until(asyncio.create_task(self._news.wait()))

    # What it sends of its own accord

    def _on_push(self, params: Json) -> None:
        path = Path(unquote(urlsplit(params["uri"]).path))
        if path in self._texts and params.get("version") in (None, self._versions[path]):
            self._pushed[path] = _errors_among(path, params["diagnostics"])
            self._unanswered.discard(path)
            self._news.set()

    def _on_registration(self, params: Json) -> None:
        self._can_pull |= any(registration["method"] == _PULL for registration in params["registrations"])
        self._news.set()

    def _on_status(self, params: Json) -> None:
        self._is_loading = not params.get("quiescent", True)
        self._news.set()

    def _on_configuration(self, params: Json) -> list[Any]:
        def section(name: str) -> Any:
            value: Any = self._launch.kind.settings
            for key in filter(None, name.split(".")):
                value = value.get(key) if isinstance(value, dict) else None
            return value

        return [section(item.get("section") or "") for item in params["items"]]


def _errors_among(path: Path, diagnostics: Iterable[Json]) -> list[Error]:
    errors = []
    for one in diagnostics:
        if (one.get("severity") or _ERROR) == _ERROR:
            start = one["range"]["start"]
            errors.append(Error(path, start["line"], start["character"], str(one.get("code") or ""), one["message"]))
    return errors
