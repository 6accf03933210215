"""Reading the web: a page as text, a search, and a page as a picture."""

from collections.abc import Iterator
from typing import Annotated

from luxe_core import App, Call, Effect, Fetch, Output, Tool, hookimpl, tool

from .settings import SEARCH_VARIABLES, WebSettings, find_browser, search_service


def _fetching(url: str) -> list[Effect]:
    from .addresses import web_url

    return [Fetch(str(web_url(url)))]


@tool(effects=_fetching, kind="fetch")
async def web_fetch(
    call: Call, url: Annotated[str, "http or https"], offset: Annotated[int, "To go on in a long page"] = 0
) -> str:
    """Get a web page as Markdown, or JSON or text as it is. For the project's files, use read."""
    from .pages import read_page

    return await read_page(call, url, offset)


def _searching(call: Call) -> list[Effect]:
    from .search import endpoint

    return [Fetch(endpoint(call.app))]


@tool(effects=_searching, kind="fetch")
async def web_search(call: Call, query: Annotated[str, "A few keywords"]) -> str:
    """Search the web, for titles, URLs and excerpts. Open a result with web_fetch."""
    from .search import search

    return await search(call.app, query)


def _viewing(call: Call, url: str) -> list[Effect]:
    from .screenshots import effect_of, page_url

    return [effect_of(call, page_url(call, url))]


@tool(effects=_viewing, kind="fetch")
async def screenshot(
    call: Call, url: Annotated[str, "Or a file's path"], width: Annotated[int, "Pixels; default 1280"] = 1280
) -> Output:
    """See a URL or an HTML file as a browser shows it, with its console errors and failed requests."""
    from .screenshots import take_screenshot

    return await take_screenshot(call, url, width)


@hookimpl
def luxe_settings() -> Iterator[type[WebSettings]]:
    yield WebSettings


@hookimpl
def luxe_start(app: App) -> None:
    for variable in SEARCH_VARIABLES.values():
        if variable.endswith("_KEY"):
            app.secrets.hide_variable(variable)


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    yield web_fetch
    if search_service():
        yield web_search
    if find_browser(app):
        yield screenshot
