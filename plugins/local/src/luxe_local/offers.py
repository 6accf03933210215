"""The models that Luxe offers to download. docs/local-models.md says why these."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from luxe_core import App, Endpoint, Model

_REPORTED_SHARE_OF_MEMORY = 0.9  # a 16 GB machine reports a little less than 16 GB


class Offer(NamedTuple):
    """A model's file on Hugging Face, and what it takes to run."""

    repository: str
    file: str
    size_gb: float
    memory_gb: int  # with room for the context and for other programs
    window: int
    good_for: str

    @property
    def url(self) -> str:
        hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
        return f"{hub.rstrip('/')}/{self.repository}/resolve/main/{self.file}"

    @property
    def fits_in_memory(self) -> bool:
        return _memory_bytes() >= self.memory_gb * 2**30 * _REPORTED_SHARE_OF_MEMORY

    def path(self, app: App) -> Path:
        return app.cache_dir / "models" / self.file

    def is_downloaded(self, app: App) -> bool:
        return self.path(app).exists()


OFFERS = {
    "qwen3.5-4b": Offer(
        "unsloth/Qwen3.5-4B-GGUF",
        "Qwen3.5-4B-Q4_K_M.gguf",
        size_gb=2.7,
        memory_gb=8,
        window=32_768,
        good_for="for small, plain edits",
    ),
    "qwen3.5-9b": Offer(
        "unsloth/Qwen3.5-9B-GGUF",
        "Qwen3.5-9B-Q4_K_M.gguf",
        size_gb=5.7,
        memory_gb=12,
        window=32_768,
        good_for="for everyday edits",
    ),
    "qwen3.8-27b": Offer(
        "unsloth/Qwen3.8-27B-GGUF",
        "Qwen3.8-27B-UD-Q4_K_M.gguf",
        size_gb=16.5,
        memory_gb=24,
        window=32_768,
        good_for="the strongest, but slow on a CPU",
    ),
    "qwen3.6-35b-a3b": Offer(
        "unsloth/Qwen3.6-35B-A3B-GGUF",
        "Qwen3.6-35B-A3B-UD-Q4_K_M.gguf",
        size_gb=22.1,
        memory_gb=32,
        window=65_536,
        good_for="strong and quick",
    ),
}


def offer_for(model: Model) -> Offer | None:
    """The offer that a model's id names, or None if it names a file of the user's own."""
    return OFFERS.get(model.id.lower())


def models_on_offer(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    """The models that are downloaded already, and those that would fit this machine."""
    models = []
    for name, offer in OFFERS.items():
        is_downloaded = offer.is_downloaded(app)
        if is_downloaded:
            state = "downloaded"
        elif offer.fits_in_memory:
            state = f"{offer.size_gb} GB to download"
        else:
            continue
        note = f"{state}; {offer.good_for}"
        models.append(
            Model(provider, name, endpoint, offer.window, note=note, is_local=True, needs_download=not is_downloaded)
        )
    return models


def _memory_bytes() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):  # outside a container the file is missing, or says "max"
        container_limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        return min(physical, container_limit)
    return physical
