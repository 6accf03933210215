"""Noticing a server that cuts a long prompt to its window and answers as if nothing had happened.

Throughout, `sent` is Luxe's estimate of the prompt's tokens, and `counted` is what the server says that it read.
"""

from luxe_core import AssistantMessage, ConfigError, Model, ProviderError, Request, Retrying, Session, ToolResult

from .servers import identify_server
from .servers.llamacpp import LlamaCpp
from .servers.ollama import Ollama

_SMALLEST_WINDOW = 256


class CutWatch:
    """Compares what one session sends with what its server reads."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._ollama_by_model: dict[str, Ollama | None] = {}
        self._badly_counted_models: set[str] = set()

    async def check(self, request: Request, counted: int, sent: int) -> None:
        """Raise an overflow error if the prompt was cut. That voids the reply, and leads to compaction."""
        model = request.model
        if model.name not in self._ollama_by_model:
            self._ollama_by_model[model.name] = await self._find_ollama(model)
        ollama = self._ollama_by_model[model.name]
        window = await ollama.loaded_window(model.id) if ollama else None
        if not ollama or not window:
            self._check_by_counts_alone(model, counted, sent)
            return
        if window < model.window:
            self._session.selection.limit_window(window)
            ollama.warn_of_small_window(model.id, window)
        if _was_cut_by_ollama(request, counted, sent, window):
            raise self._overflow(model, window)

    def _check_by_counts_alone(self, model: Model, counted: int, sent: int) -> None:
        """A far too low count that is a power of two is a window. Any other shows a server that counts badly."""
        is_far_too_low = 4 * counted < sent
        if not is_far_too_low or model.name in self._badly_counted_models:
            return
        is_power_of_two = counted.bit_count() == 1
        if is_power_of_two and counted >= _SMALLEST_WINDOW:
            raise self._overflow(model, counted)
        self._badly_counted_models.add(model.name)

    async def _find_ollama(self, model: Model) -> Ollama | None:
        """The model's server, if that is Ollama. If it is llama.cpp, this warns of a template that drops tools."""
        app = self._session.app
        try:
            server = await identify_server(app, model.provider, model.endpoint)
            if isinstance(server, LlamaCpp):
                await server.open(model.id)
        except ConfigError as error:
            app.warn(str(error))
            return None
        except ProviderError:
            return None
        return server if isinstance(server, Ollama) else None

    def _overflow(self, model: Model, window: int) -> ProviderError:
        problem = f"the server cut the prompt to its context window of {window:,} tokens"
        self._session.emit(Retrying(f"{model.name}: {problem}", 0))
        return ProviderError(problem, "overflow", window=window)


def _was_cut_by_ollama(request: Request, counted: int, sent: int, window: int) -> bool:
    """Ollama drops the oldest messages until the rest fit, then cuts what is still too long. It reports neither."""
    nearly_fills_window = counted > window * 7 // 8
    if sent > window or nearly_fills_window:
        return True
    previous_count = _previous_count_in_this_turn(request)
    return previous_count is not None and counted < previous_count and sent > window / 2


def _previous_count_in_this_turn(request: Request) -> int | None:
    """Within a turn a prompt only grows. Between turns it may shrink, since a template may drop old reasoning."""
    if not isinstance(request.messages[-1], ToolResult):
        return None
    for message in reversed(request.messages):
        if isinstance(message, AssistantMessage):
            is_same_model = message.origin == request.model.name
            return message.usage.prompt if is_same_model else None
    return None
