"""What Luxe knows about models: their windows and prices, and the model servers on this machine."""

from collections.abc import Iterator

import click
from attrs import evolve

from luxe_core import App, Brief, Catalog, Endpoint, Model, Request, Session, SlashCommand, Usage, hookimpl

from .addresses import has_own_servers_address, may_be_own_server, usual_endpoints
from .traits import with_traits

_FITS_ANY_WINDOW = 3500  # Ollama's smallest default window is 4,096 tokens
_SMALLEST_REAL_COUNT = 200  # the system prompt alone is longer, and no server drops that


class _Catalog:
    """The `Catalog` service. Its work is imported on first use."""

    def __init__(self, app: App) -> None:
        self._app = app

    async def describe(self, model: Model) -> Model:
        if model.context_window and model.cost and not may_be_own_server(model):
            return model
        from .facts import describe

        return await describe(self._app, model)

    async def available(self) -> list[Model]:
        from .listing import available

        return await available(self._app)


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is Catalog:
        yield _Catalog(app)


@hookimpl
def luxe_endpoints() -> Iterator[tuple[str, Endpoint]]:
    yield from usual_endpoints()


@hookimpl(trylast=True)
def luxe_rewrite_model(model: Model) -> Model:
    # Open models are often named after the hosted ones that they were distilled from.
    is_own_copy = model.is_local or has_own_servers_address(model) or model.id.lower().endswith(".gguf")
    return model if is_own_copy else with_traits(model)


@hookimpl(tryfirst=True)
def luxe_rewrite_brief(session: Session, brief: Brief) -> Brief | None:
    """Offer a model that was trained on patches the tool that takes them, in place of the one that replaces text."""
    patch_tool = session.tools.get("apply_patch")
    if session.model.edit_format != "patch" or not patch_tool or patch_tool.listed:
        return None
    return evolve(brief, tools=tuple(patch_tool.spec() if spec.name == "edit" else spec for spec in brief.tools))


@hookimpl
async def luxe_after_reply(request: Request, usage: Usage, sent: int) -> None:
    """Check that the server read the whole prompt, if there is any reason to doubt it."""
    counted = usage.prompt
    if counted < _SMALLEST_REAL_COUNT:  # this server does not really count
        return
    may_not_fit = sent > _FITS_ANY_WINDOW
    counted_under_half = 2 * counted < sent
    if may_not_fit or counted_under_half:
        from .cuts import CutWatch

        await request.session.shared(CutWatch).check(request, counted, sent)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("cost", "Show tokens and dollars by model, and how full the context is", _cost, instant=True)


async def _cost(session: Session, _argument: str) -> str:
    from .report import cost_report

    return cost_report(session)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import models

    yield models
