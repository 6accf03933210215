"""What must be fetched before a local model can run: llama.cpp, and the model's file. Neither is without a yes."""

from collections.abc import Callable

from luxe_core import App

from . import runtime
from .download import download
from .offers import Offer


def consent_question(app: App, offer: Offer | None) -> str | None:
    """What to ask the user, or None if everything is here. `offer` is None for a file of the user's own."""
    steps = []
    warning = ""
    if not runtime.is_installed(app):
        steps.append(f"install llama.cpp ({runtime.REQUIREMENT}) into {runtime.folder(app).parent}")
    if offer and not offer.is_downloaded(app):
        steps.append(f"download {offer.url} ({offer.size_gb} GB) into {offer.path(app).parent}")
        if not offer.fits_in_memory:
            warning = f"This model needs {offer.memory_gb} GB of memory, more than there is here. "
    if not steps:
        return None
    return f"{warning}May Luxe {', and '.join(steps)}?"


async def fetch(app: App, offer: Offer | None, report_progress: Callable[[str], None]) -> None:
    if not runtime.is_installed(app):
        report_progress("Installing llama.cpp…")
        await runtime.install(app)
    if offer and not offer.is_downloaded(app):
        await download(app, offer.url, offer.path(app), report_progress)
