"""The names of `typing`. Importing that, and its way with each `NamedTuple`, would be a tenth of a short run."""

from __future__ import annotations

import collections

__all__ = ["IO", "TYPE_CHECKING", "Any", "AnyStr", "ClassVar", "NamedTuple", "Protocol", "cast"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, AnyStr, ClassVar, NamedTuple, Protocol, cast
else:
    IO = Any = AnyStr = ClassVar = object

    class Protocol:
        pass

    def cast(_: object, value: object) -> object:
        return value

    class _Named(type):
        def __new__(cls, name: str, _: tuple[type, ...], body: dict[str, Any]) -> type:
            fields = body.pop("__annotations__")
            made = collections.namedtuple(name, fields, defaults=[body.pop(each) for each in fields if each in body])
            for key, value in body.items():
                setattr(made, key, value)
            return made

    NamedTuple = type.__new__(_Named, "NamedTuple", (), {})
