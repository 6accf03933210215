"""A picture of a page, with what went wrong while it loaded."""

import asyncio
import os
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from luxe_core import Call, Change, Effect, Fetch, Image, Json, Output, Read, ToolError, one_line

from .addresses import Reach, web_url
from .browser import Browser, open_browser
from .relay import relay
from .settings import find_browser

_WIDTHS = range(200, 2001)
_HEIGHT = 800
_TOTAL_SECS = 60
_LOAD_SECS = 20
_SETTLE_SECS = 3
_MOST_PROBLEMS = 10
_MAX_PNG_CHARS = 1_500_000
_READING_METHODS = ("GET", "HEAD", "OPTIONS")


def page_url(call: Call, given: str) -> str:
    """The URL of what the model named, which may be a file."""
    if given.lower().startswith("file:"):
        return given
    may_name_host = "." in os.path.dirname(given)
    is_path = given.startswith(("/", ".", "~")) or (given.endswith(".html") and not may_name_host)
    if ":" not in given and (is_path or call.path(given).is_file()):
        return call.path(given).as_uri()
    return str(web_url(given))


def effect_of(call: Call, url: str, method: str = "GET") -> Effect:
    if (parts := urlsplit(url)).scheme == "file":
        return Read(call.path(unquote(parts.path)))
    return Fetch(url) if method in _READING_METHODS else Change(url)


async def take_screenshot(call: Call, given: str, width: int) -> Output:
    if width not in _WIDTHS:
        raise ToolError(f"width is in pixels, from {_WIDTHS[0]} to {_WIDTHS[-1]}.")
    url = page_url(call, given)
    effect = effect_of(call, url)
    reach = Reach(call, effect)
    if not isinstance(effect, Read):
        await reach.resolve(urlsplit(url).hostname or "")
    elif not effect.path.is_file():
        raise ToolError(f"There is no file {given}. A URL starts with http:// or https://.")
    try:
        async with asyncio.timeout(_TOTAL_SECS), open_browser(call.app, find_browser(call.app) or "") as browser:
            page = _Page(call, reach, browser)
            async with relay(reach, page.report) as proxy:
                await page.open(proxy, width)
                await page.load(url)
                image = await page.capture()
    except TimeoutError:
        raise ToolError(
            f"{url} was not shown within {_TOTAL_SECS} s. Its server or a script may be stuck: try web_fetch on it."
        ) from None
    return Output("\n".join([f"{url} at {width}x{_HEIGHT}", *page.problems]), (image,))


class _Page:
    """One tab of the browser, and the problems that it has met."""

    def __init__(self, call: Call, reach: Reach, browser: Browser) -> None:
        self.problems: list[str] = []
        self._call, self._reach, self._browser = call, reach, browser
        self._session = ""
        self._blank = ""  # the loader of the empty page that a tab starts with, whose events do not count
        self._stages: dict[tuple[str, str], asyncio.Event] = {}
        browser.listener = self._on_event

    def report(self, problem: str) -> None:
        line = one_line(self._call.app.mask(problem), 300)
        if line not in self.problems and len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(line)

    async def open(self, proxy: str, width: int) -> None:
        ask = self._browser.ask
        await ask("Fetch.enable")  # on the browser itself, so that frames and workers are covered
        context = await ask("Target.createBrowserContext", proxyServer=proxy, proxyBypassList="<-loopback>")
        await ask("Browser.setDownloadBehavior", behavior="deny", **context)
        target = await ask("Target.createTarget", url="about:blank", **context)
        session = self._session = (await ask("Target.attachToTarget", flatten=True, **target))["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            await ask(f"{domain}.enable", session)
        self._blank = (await ask("Page.getFrameTree", session))["frameTree"]["frame"]["loaderId"]
        await ask("Page.setLifecycleEventsEnabled", session, enabled=True)
        size = {"width": width, "height": _HEIGHT}
        await ask("Emulation.setDeviceMetricsOverride", session, deviceScaleFactor=1, mobile=False, **size)

    async def load(self, url: str) -> None:
        started = await self._browser.ask("Page.navigate", self._session, url=url)
        if error := started.get("errorText"):
            raise ToolError("\n".join([f"Cannot show {url}: {error}. Check the URL and its server.", *self.problems]))
        if not await self._reaches(started["frameId"], "load", _LOAD_SECS):
            self.report(f"It was still loading after {_LOAD_SECS} s.")
        await self._reaches(started["frameId"], "networkIdle", _SETTLE_SECS)

    async def capture(self) -> Image:
        shot = await self._browser.ask("Page.captureScreenshot", self._session)
        if len(shot["data"]) <= _MAX_PNG_CHARS:
            return Image("image/png", shot["data"])
        shot = await self._browser.ask("Page.captureScreenshot", self._session, format="jpeg", quality=80)
        return Image("image/jpeg", shot["data"])

    def _stage(self, frame: str, name: str) -> asyncio.Event:
        return self._stages.setdefault((frame, name), asyncio.Event())

    async def _reaches(self, frame: str, stage: str, seconds: float) -> bool:
        with suppress(TimeoutError):
            return await asyncio.wait_for(self._stage(frame, stage).wait(), seconds)
        return False

    def _on_event(self, name: str, event: Json) -> None:
        match name, event:
            case "Fetch.requestPaused", _:
                self._judge(event["requestId"], event["request"])
            case "Page.lifecycleEvent", {"name": "init"}:  # a new document starts over
                for stage in ("load", "networkIdle"):
                    self._stage(event["frameId"], stage).clear()
            case "Page.lifecycleEvent", _ if event["loaderId"] != self._blank:
                self._stage(event["frameId"], event["name"]).set()
            case "Page.javascriptDialogOpening", _:
                self.report(f"A dialog was dismissed: {event['message']}")
                self._browser.tell("Page.handleJavaScriptDialog", self._session, accept=False)
            case "Runtime.exceptionThrown", {"exceptionDetails": details}:
                self.report(f"{details['text']} {details.get('exception', {}).get('description', '')}")
            case "Runtime.consoleAPICalled", {"type": "error", "args": values}:
                shown = (str(value.get("value", value.get("description", ""))) for value in values)
                self.report(f"console.error: {' '.join(shown)}")
            case "Log.entryAdded", {"entry": {"level": "error", "text": text, "url": url}}:
                if not url.endswith("/favicon.ico"):
                    self.report(f"{url}: {text}")

    def _judge(self, request_id: str, request: Json) -> None:
        try:
            self._reach.judge(effect_of(self._call, request["url"], request["method"]), request["url"])
        except (ToolError, ValueError) as error:
            self.report(str(error))
            self._browser.tell("Fetch.failRequest", requestId=request_id, errorReason="BlockedByClient")
        else:
            self._browser.tell("Fetch.continueRequest", requestId=request_id)
