"""Which model a session is on, and getting it ready."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from attrs import evolve

from ..basics.errors import ConfigError
from ..spec.events import ModelChanged
from ..spec.models import THINKING_LEVELS, Model
from ..spec.services import Catalog

if TYPE_CHECKING:
    from .session import Session

_SMALLEST_WINDOW = 4096


class Pick(NamedTuple):
    """A model's name and a thinking level, either of which may be left open."""

    model: str | None = None
    thinking: str | None = None

    def over(self, other: Pick) -> Pick:
        """This pick, with what it leaves open taken from the other."""
        return Pick(self.model or other.model, self.thinking or other.thinking)


class ModelSelection:
    """A session's model. What the user named wins over the mode's own model, which wins over the usual one."""

    def __init__(self, session: Session, asked_for: Pick, resumed: ModelChanged | None) -> None:
        self._session = session
        self._prepared: dict[str, Model] = {}
        app = session.app
        if parent := session.parent:
            self._named = asked_for
            self._usual = Pick(parent.selection.name, None if asked_for.model else parent.selection._wanted_thinking)
            self._prepared = parent.selection._prepared
            return
        self._named = Pick(asked_for.model or app.models.named(), asked_for.thinking or app.options.thinking)
        if resumed and resumed.model.partition("/")[0] in app.models.endpoints:
            last = Pick(resumed.model, resumed.thinking)
        else:
            last = Pick(*app.models.remembered())
        self._usual = last.over(Pick(app.models.default))

    def choose(self, name: str | None = None, thinking: str | None = None) -> None:
        """Switch, on the user's word, and remember the choice for the next start."""
        models = self._session.app.models
        if thinking and thinking not in THINKING_LEVELS:
            raise ConfigError(f'"{thinking}" is not a thinking level. Use one of {", ".join(THINKING_LEVELS)}.')
        chosen = Pick(models.find(name).name if name else None, thinking)
        self._named, self._usual = chosen.over(self._named), chosen.over(self._usual)
        self._prepared.pop(name or "", None)
        self.announce()
        # What a flag named is never remembered, even along with a new thinking level.
        if self._usual.model:
            models.remember(self._usual.model, self._usual.thinking)

    def announce(self) -> None:
        """Emit the session's own choice, if it has one."""
        own = self._named.over(self._usual)
        if own.model:
            self._session.emit(ModelChanged(own.model, own.thinking))

    @property
    def name(self) -> str | None:
        """The model as `PROVIDER/ID`, or None while none is chosen."""
        return self._named.model or self._session.mode.model or self._usual.model

    @property
    def _wanted_thinking(self) -> str | None:
        return self._named.thinking or self._session.mode.thinking or self._usual.thinking

    @property
    def thinking(self) -> str | None:
        """The level that requests ask for: the chosen one or the model's default, as far as the model takes it."""
        try:
            return self.model.thinking_for(self._wanted_thinking)
        except ConfigError:  # there is no model yet
            return self._wanted_thinking

    @property
    def model(self) -> Model:
        """The model, with its limits and price once it is prepared. Raises `ConfigError` while none is chosen."""
        name, models = self.name, self._session.app.models
        if not name:
            raise models.none_chosen()
        return self._prepared.get(name) or models.find(name)

    async def prepare(self) -> Model:
        """The model with its key, limits and price. The first time, this may ask its server, or start one."""
        app, model = self._session.app, self.model
        name = model.name
        if name not in self._prepared:
            model = evolve(model, endpoint=await app.models.unlock(model.provider))
            if prepare := app.providers[model.endpoint.api].prepare:
                model = await prepare(self._session, model)
            if catalog := app.service(Catalog):
                model = await catalog.describe(model)
            self._prepared[name] = model
        return self._prepared[name]

    def prepare_again(self) -> None:
        """Have the next request work out its key and limits anew, as after `models.reload`."""
        self._prepared.clear()

    async def renew_key(self) -> bool:
        """Work the model's key out again, after its service refused it. False if that would change nothing."""
        model = self.model
        renewed = await self._session.app.models.renew(model.provider, model.endpoint)
        if renewed:
            self._prepared[self.name or ""] = evolve(model, endpoint=renewed)
        return renewed is not None

    def limit_window(self, stated: int | None) -> None:
        """Believe an overflow error over the configuration: the window is what it states, or below what was sent."""
        model = self.model
        window = stated or max(self._session.history.tokens, _SMALLEST_WINDOW)
        self._prepared[self.name or ""] = evolve(model, context_window=min(model.window, window))
