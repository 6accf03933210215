"""The `web` block, and what it and the environment make available."""

import os
from typing import ClassVar

from luxe_core import App, frozen, setting

SEARCH_VARIABLES = {"brave": "BRAVE_API_KEY", "tavily": "TAVILY_API_KEY", "searxng": "SEARXNG_URL"}
_BROWSER_NAMES = ("chromium", "google-chrome", "chromium-browser")
_MAC_BROWSERS = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)


@frozen
class WebSettings:
    """The `web` block of config.json."""

    block: ClassVar[str] = "web"

    private_hosts: tuple[str, ...] = setting((), "Hosts, such as *.corp.example, that may be on a private network.")
    search_url: str = setting("", "Stands in for the search service's own address.", never=bool)
    browser: str = setting("", "The Chromium or Chrome program for screenshots. By default, one is looked for.")


def search_service() -> str | None:
    """The first search service whose variable the user has set."""
    return next((name for name, variable in SEARCH_VARIABLES.items() if os.environ.get(variable, "").strip()), None)


def find_browser(app: App) -> str | None:
    if chosen := app.settings(WebSettings).browser:
        return os.path.expanduser(chosen)
    # The browser may run unconfined, so it must not be one that the agent could have put on the path.
    absolute = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    folders = [folder for folder in absolute if not folder.startswith(f"{app.workspace}/")]
    on_path = [f"{folder}/{name}" for name in _BROWSER_NAMES for folder in folders]
    return next((path for path in (*on_path, *_MAC_BROWSERS) if os.access(path, os.X_OK)), None)
