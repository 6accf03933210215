"""attrs classes that are quick to make, since every launch makes about ninety."""

from typing import TYPE_CHECKING, Any

import attrs

if TYPE_CHECKING:
    from attrs import frozen as frozen
else:

    def frozen(kind: type) -> type:
        """Like a bare `@attrs.frozen`, for a class that every launch makes, such as a plugin's settings.

        It takes well under half the time: `==`, `hash` and `repr` are shared and not compiled for each class, and
        the class is not made a second time to give it slots. Each field needs an annotation.
        """
        for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
            if name not in vars(kind):
                setattr(kind, name, method)
        return attrs.frozen(kind, slots=False, auto_attribs=True)


def _compared(value: Any) -> tuple[Any, ...]:
    return tuple([getattr(value, field.name) for field in attrs.fields(type(value)) if field.eq])


def _equals(value: Any, other: object) -> Any:
    return _compared(value) == _compared(other) if type(other) is type(value) else NotImplemented


def _hash(value: Any) -> int:
    return hash((type(value), _compared(value)))


def _repr(value: Any) -> str:
    shown = (f"{field.name}={getattr(value, field.name)!r}" for field in attrs.fields(type(value)) if field.repr)
    return f"{type(value).__qualname__}({', '.join(shown)})"


def positive(_instance: object, field: "attrs.Attribute[Any]", value: float | None) -> None:
    """A field's `validator`, for a number above 0 or None. Importing `attrs.validators` slows a launch by 2 ms."""
    if value is not None and not value > 0:
        raise ValueError(f"'{field.name}' must be > 0: {value}")


def not_negative(_instance: object, field: "attrs.Attribute[Any]", value: float | None) -> None:
    """The same for a number that may also be 0."""
    if value is not None and not value >= 0:
        raise ValueError(f"'{field.name}' must be >= 0: {value}")
