"""The shape that JSON from outside should have."""

from __future__ import annotations

from typing import Any

from ccsync.support.files import Json

Shape = Any
"""A type; `[item]` for a list; a tuple for a row; `{str: item}` for a table; `{"key": item}` for an object, in which
any key may be missing and unknown ones are fine; or a function that judges the value."""


def fits(value: object, shape: Shape) -> bool:
    if isinstance(shape, type):
        return type(value) is shape or (shape is float and type(value) is int)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return isinstance(value, list) and len(value) == len(shape) and all(map(fits, value, shape))
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            fits(item, shape.get(key, shape.get(str))) for key, item in value.items() if key in shape or str in shape
        )
    return bool(shape(value))


def optional(shape: Shape) -> Shape:
    return lambda value: value is None or fits(value, shape)


def strings(value: object) -> list[str]:
    """Anything but a list reads as empty."""
    return [each for each in items(value) if isinstance(each, str)]


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
