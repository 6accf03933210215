"""Models that are reached through an account and not a key: the three clouds, and a ChatGPT plan."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from luxe_core import App, Credentials, Endpoint, hookimpl

_MESSAGES = "anthropic-messages"


def chatgpt_file(app: App) -> Path:
    """Where the sign-in is kept."""
    return app.credentials_dir / "chatgpt.json"


@hookimpl
def luxe_start(app: App) -> None:
    if chatgpt_file(app).exists():
        from .chatgpt import mask_tokens

        mask_tokens(app)


@hookimpl
def luxe_endpoints(app: App) -> Iterator[tuple[str, Endpoint]]:
    yield "bedrock", _bedrock()
    yield "vertex", _vertex("google", "google-gemini", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
    yield "vertex-anthropic", _vertex("anthropic", _MESSAGES, "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION")
    # A plan takes no output limit, and takes tools only inside a namespace.
    is_signed_in = chatgpt_file(app).exists()
    options = {"cache_key": True, "output_limit": False, "tool_namespace": "luxe", "lists_models": is_signed_in}
    yield "chatgpt", Endpoint("openai-responses", "https://api.openai.com/v1", options=options, auth="chatgpt")


def _first_set(*variables: str) -> str:
    return next(filter(None, map(os.environ.get, variables)), "")


def _bedrock() -> Endpoint:
    region = _first_set("AWS_REGION", "AWS_DEFAULT_REGION")
    url = _first_set("ANTHROPIC_BEDROCK_BASE_URL") or (region and f"https://bedrock-runtime.{region}.amazonaws.com")
    options = {"route": "bedrock", "key_header": "authorization", "lists_models": False, "address_from": "AWS_REGION"}
    if os.environ.get("AWS_BEARER_TOKEN_BEDROCK"):
        return Endpoint(_MESSAGES, url, "$AWS_BEARER_TOKEN_BEDROCK", options=options)
    return Endpoint(_MESSAGES, url, options=options, auth="aws")


def _vertex(publisher: str, api: str, project_variable: str, location_variable: str) -> Endpoint:
    """Each publisher's own variables come first, and then Google's."""
    project = _first_set(project_variable, "GOOGLE_CLOUD_PROJECT")
    location = _first_set(location_variable, "GOOGLE_CLOUD_LOCATION") or "global"
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    root = f"https://{hosts.get(location, f'{location}-aiplatform')}.googleapis.com/v1"
    if publisher == "anthropic":
        root = _first_set("ANTHROPIC_VERTEX_BASE_URL").rstrip("/") or root
    url = project and f"{root}/projects/{project}/locations/{location}/publishers/{publisher}"
    options = {"route": "vertex", "lists_models": False, "address_from": "GOOGLE_CLOUD_PROJECT"}
    return Endpoint(api, url, options=options, auth="google")


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[Credentials]:
    if kind is Credentials:
        from .chatgpt import ChatGpt
        from .clouds import Amazon, Entra, Google

        yield from (Amazon(app), Google(app), Entra(app), ChatGpt(app))


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import login, logout

    yield from (login, logout)
