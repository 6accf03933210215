"""Working out what to start the server with, from a model's name and its entry in models.json."""

import re
from pathlib import Path

from attrs import frozen

from luxe_core import App, ConfigError, Model, explain, read_text, structure, suggest

from .offers import OFFERS, offer_for

_DEFAULT_WINDOW = 32_768
_HEADER_BYTES = 1 << 20


@frozen
class _Options:
    """The `options` of a local model in models.json."""

    chat_template: str = ""
    threads: int = 0


@frozen
class Launch:
    """What a server is started with. Two models with equal launches can share one."""

    path: str
    template: str  # "" for the one in the model's file
    window: int
    threads: int  # 0 leaves the choice to llama.cpp


def plan_launch(app: App, model: Model) -> Launch:
    """Raises `ConfigError` for whatever can be seen to be wrong without starting llama.cpp."""
    try:
        options = structure(model.endpoint.options | model.options, _Options, "options")
    except ValueError as error:
        raise ConfigError(f"{app.models.path}, {model.name}: {error}.") from None
    template = _template_text(app, options.chat_template)
    if offer := offer_for(model):
        path = offer.path(app)
        default_window = offer.window
    else:
        path = _find_own_file(model)
        # llama.cpp would set memory aside for a window larger than the model's own, and then not use it.
        default_window = min(_trained_window(path) or _DEFAULT_WINDOW, _DEFAULT_WINDOW)
    return Launch(str(path), template, model.context_window or default_window, options.threads)


def _template_text(app: App, option: str) -> str:
    """The `chat_template` option is a Jinja template, or the name of a file that holds one."""
    is_jinja = "{%" in option or "{{" in option
    if not option or is_jinja:
        return option
    return read_text(app.config_dir / Path(option).expanduser())


def _find_own_file(model: Model) -> Path:
    path = Path(model.id).expanduser().absolute()
    from_root = Path("/", model.id)  # people write local/opt/m.gguf for local//opt/m.gguf
    for candidate in (path, from_root):
        if candidate.is_file():
            return candidate
    if path.suffix.lower() == ".gguf":
        raise ConfigError(f"{model.name}: there is no file {path}.")
    hint = suggest(model.id, OFFERS) or f" Name a .gguf file, or one of {', '.join(OFFERS)}."
    raise ConfigError(f'There is no local model "{model.id}".{hint}')


def _trained_window(path: Path) -> int | None:
    """The window that a GGUF file's header states."""
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError as error:
        raise ConfigError(f"Cannot read {explain(error)}.") from None
    if not header.startswith(b"GGUF"):
        raise ConfigError(f"{path} is not a GGUF file.")
    # A key, the type code of a 32-bit number, and the number.
    found = re.search(rb"(?s)\.context_length\x04\0\0\0(.{4})", header)
    return int.from_bytes(found[1], "little") if found else None
