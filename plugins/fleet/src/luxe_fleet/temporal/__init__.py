"""A fleet as a Temporal workflow. This module needs no SDK, and the others do."""

from importlib.util import find_spec

from attrs import frozen

from luxe_core import ConfigError


@frozen
class Placement:
    """How Temporal hands the repositories out."""

    queue: str
    jobs: int  # how many are on offer or at work at once
    worker_timeout: float  # in seconds


def require_sdk() -> None:
    if not find_spec("temporalio"):
        raise ConfigError("--temporal needs Temporal's SDK. In Luxe's folder, run: uv tool install '.[temporal]'")
