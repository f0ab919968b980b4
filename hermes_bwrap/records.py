"""Frozen dataclasses for the code that a start waits for.

`dataclasses` imports `inspect` and compiles six methods for each class, which would add 31 ms to `exec`.
A Record shares its methods instead. The functions of `dataclasses` take it as one of theirs.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, dataclass_transform

__all__ = ["Field", "Record", "fields", "replace"]

_REQUIRED = object()


class Field(NamedTuple):
    default: object
    metadata: Mapping[str, Any]


class _AsDataclassHasIt:
    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, _record: object, kind: type["Record"]) -> Any:
        import dataclasses

        described = [
            (name, Any, dataclasses.field(metadata=metadata, default=default))
            if default is not _REQUIRED
            else (name, Any)
            for name, (default, metadata) in kind._fields.items()
        ]
        return getattr(dataclasses.make_dataclass(kind.__name__, described, frozen=True), self._name)


@dataclass_transform(frozen_default=True)
class Record:
    _fields: ClassVar[dict[str, Field]] = {}
    _defaults: ClassVar[dict[str, object]] = {}

    if not TYPE_CHECKING:
        __dataclass_fields__ = _AsDataclassHasIt()
        __dataclass_params__ = _AsDataclassHasIt()

    def __init_subclass__(cls) -> None:
        own = {name: vars(cls).get(name, _REQUIRED) for name in cls.__annotations__}
        cls._fields = cls._fields | {name: at if isinstance(at, Field) else Field(at, {}) for name, at in own.items()}
        cls._defaults = {name: field.default for name, field in cls._fields.items() if field.default is not _REQUIRED}
        setattr(cls, "__match_args__", tuple(cls._fields))  # noqa: B010 - mypy allows no assignment to it

    def __init__(self, *values: object, **named: object) -> None:
        given = dict(zip(self._fields, values, strict=False), **named)
        whole = self._defaults | given
        if len(given) != len(values) + len(named) or whole.keys() != self._fields.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._fields)}")
        vars(self).update(self._fields, **whole)  # in the fields' order

    def _values(self) -> tuple[object, ...]:
        return tuple(map(vars(self).__getitem__, self._fields))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in self._fields)})"

    def __setattr__(self, name: str, _value: object = None) -> None:
        raise AttributeError(f"{type(self).__name__}.{name} cannot be changed")

    __delattr__ = __setattr__


def fields(kind: type[Record]) -> Mapping[str, Field]:
    return kind._fields


if TYPE_CHECKING:
    from dataclasses import replace  # for which mypy checks the names and types
else:

    def replace(record, /, **changes):
        return type(record)(**dict(zip(record._fields, record._values(), strict=True)) | changes)
