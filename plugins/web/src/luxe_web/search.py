"""Searching through the service that the user has set up."""

import html
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from attrs import frozen

from luxe_core import App, Json, ProviderError, ToolError, one_line

from .settings import SEARCH_VARIABLES, WebSettings, search_service

_RESULTS = 8
_SECONDS = 20
_INSTEAD = "If you know a likely URL, use web_fetch."


@frozen
class Service:
    """How to ask one search service, and where its reply holds the results."""

    url: Callable[[str], str]  # from the value of its variable
    # Turns a query and a key into what follows the URL, the headers, and a body to post.
    request: Callable[[str, str], tuple[str, dict[str, str], Json | None]]
    results: Callable[[Any], list[Json]] = lambda reply: reply["results"]
    excerpt: str = "content"  # the key of a result's text
    advice: str = ""  # for when it fails


_SERVICES = {
    "brave": Service(
        lambda _: "https://api.search.brave.com/res/v1/web/search",
        lambda query, key: (f"?{urlencode({'q': query, 'count': _RESULTS})}", {"x-subscription-token": key}, None),
        lambda reply: (reply.get("web") or {}).get("results", []),
        "description",
    ),
    "tavily": Service(
        lambda _: "https://api.tavily.com/search",
        lambda query, key: ("", {"authorization": f"Bearer {key}"}, {"query": query, "max_results": _RESULTS}),
    ),
    "searxng": Service(
        lambda origin: f"{origin.rstrip('/').removesuffix('/search')}/search",
        lambda query, _: (f"?{urlencode({'q': query, 'format': 'json'})}", {}, None),
        advice=" The instance must list json in search.formats.",
    ),
}


def _chosen() -> tuple[Service, str, str]:
    """The service, its variable and that variable's value."""
    name = search_service() or ""
    return _SERVICES[name], SEARCH_VARIABLES[name], os.environ[SEARCH_VARIABLES[name]].strip()


def endpoint(app: App) -> str:
    service, _, value = _chosen()
    return app.settings(WebSettings).search_url or service.url(value)


async def search(app: App, query: str) -> str:
    if not query.strip():
        raise ToolError("The query is empty. Give a few words to search for.")
    service, variable, value = _chosen()
    url = endpoint(app)
    parameters, headers, body = service.request(query, value)
    try:
        reply = await app.http.json(url + parameters, {"accept": "application/json", **headers}, body, _SECONDS)
        results = [_shown(result, service.excerpt) for result in service.results(reply)[:_RESULTS]]
    except ProviderError as error:
        why = "cannot connect" if error.kind == "unreachable" else str(error).rstrip(".")
        raise ToolError(f"The search at {url} ({variable}) failed: {why}.{service.advice} {_INSTEAD}") from None
    except (LookupError, TypeError, AttributeError):
        raise ToolError(f"{url} answered with something other than search results. {_INSTEAD}") from None
    return "\n\n".join(results) or "No results."


def _shown(result: Json, excerpt: str) -> str:
    def plain(key: str) -> str:
        return one_line(html.unescape(re.sub("</?strong>", "", result.get(key) or "")), 500)

    return f"{plain('title')}\n{result['url']}\n{plain(excerpt)}".strip()
