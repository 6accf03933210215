"""Tools: a typed function, its docstring and its effects."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal, get_type_hints

from ..basics.data import Json, structure
from ..basics.errors import ToolError
from ..basics.schema import object_schema
from ..basics.text import one_line
from ..basics.values import frozen
from .effects import Effect
from .messages import Image

# What a tool is for. Frontends show a call by it, and helpers pick their tools by it. It grants no right: effects do.
ToolKind = Literal[
    "read",  # shows what is in the workspace
    "search",  # finds things in the workspace
    "edit",  # changes files
    "execute",  # runs programs
    "fetch",  # gets something from outside
    "delegate",  # hands a task to another agent
    "ask",  # asks the user, so the question and its answer stand for the call
    "track",  # keeps the agent's checklist, which stands for the call
    "other",
]


@frozen
class ToolSpec:
    """A tool as the model sees it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Json


@frozen
class Output:
    """What a tool returns when a string is not enough."""

    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    diff: str = ""  # shown to the user only
    ends_turn: bool = False
    waited: bool = False  # the call was a poll, which may repeat without the agent being stuck


ToolFunction = Callable[..., str | Output | Awaitable[str | Output]]
EffectsFunction = Callable[..., Iterable[Effect] | Awaitable[Iterable[Effect]]]


@lru_cache(maxsize=256)
def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


_types_of = lru_cache(maxsize=256)(get_type_hints)


@frozen
class Tool:
    """Something that the model can call. `@tool` makes one, and explains its fields."""

    name: str
    description: str
    run: ToolFunction
    effects: EffectsFunction | None = None
    preview: Callable[..., str] | None = None
    kind: ToolKind = "other"
    essential: bool = False
    listed: bool = True
    replaces: bool = False
    subject: Callable[[Json], str] | None = None
    takes_masks: bool = False
    concludes: bool = False

    def _inputs(self) -> dict[str, inspect.Parameter]:
        """The parameters that the model fills in. Luxe supplies `call`."""
        return {name: parameter for name, parameter in parameters_of(self.run).items() if name != "call"}

    def spec(self) -> ToolSpec:
        """The tool as the model sees it."""
        inputs, hints = self._inputs(), get_type_hints(self.run, include_extras=True)
        required = [name for name, parameter in inputs.items() if parameter.default is parameter.empty]
        schema = object_schema({name: hints.get(name, Any) for name in inputs}, required)
        return ToolSpec(self.name, self.description, schema)

    def summary(self, given: Json) -> str:
        """What tells a call from others, in one line: its `subject`, or else its first string argument."""
        if self.subject:
            return one_line(self.subject(given))
        strings = (given[name] for name in self._inputs() if isinstance(given.get(name), str))
        return one_line(next(strings, ""))

    def parse(self, given: Json) -> dict[str, Any]:
        """Structure the model's arguments. A null stands for one that was left out."""
        inputs, hints = self._inputs(), _types_of(self.run)
        given = {name: value for name, value in given.items() if value is not None}
        problems = [f"{name} is not an argument" for name in given if name not in inputs]
        arguments = {name: parameter.default for name, parameter in inputs.items()}
        for name, parameter in inputs.items():
            try:
                if name in given:
                    arguments[name] = structure(given[name], hints.get(name, Any), name)
                elif parameter.default is parameter.empty:
                    problems.append(f"{name} is required")
            except ValueError as error:
                problems.append(str(error))
        if problems:
            raise ToolError(f"Bad arguments: {'; '.join(problems)}. {self.name} takes: {', '.join(inputs) or 'none'}.")
        return arguments


def tool(
    *,
    effects: EffectsFunction | None = None,
    preview: Callable[..., str] | None = None,
    name: str | None = None,
    kind: ToolKind = "other",
    essential: bool = False,
    listed: bool = True,
    replaces: bool = False,
    subject: Callable[[Json], str] | None = None,
    takes_masks: bool = False,
    concludes: bool = False,
) -> Callable[[ToolFunction], Tool]:
    """Make a tool of a function: the model reads its docstring and signature. One that is not async runs in a thread.

    `effects` says what a call would do, before it runs; a tool without them counts as able to change anything.
    `preview` is shown when the user is asked. Both take whichever of the tool's arguments they name.
    An `essential` tool cannot be turned off. One that is not `listed` is accepted from a model, but not offered.
    One that `replaces` takes the place of any other plugin's tool with its name.
    `subject` gives the words that stand for a call in a list of steps. It gets the arguments as sent, unchecked.
    A call that does more than read is refused if it holds a secret's mask, unless its tool `takes_masks` itself.
    One that `concludes` is how its session's agent says that the work is over, in place of a reply in words.
    """

    def decorate(function: ToolFunction) -> Tool:
        return Tool(
            name=name or function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            run=function,
            effects=effects,
            preview=preview,
            kind=kind,
            essential=essential,
            listed=listed,
            replaces=replaces,
            subject=subject,
            takes_masks=takes_masks,
            concludes=concludes,
        )

    return decorate
