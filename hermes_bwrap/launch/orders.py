"""Check an order from the control socket against its handler's signature, and carry it out. No I/O."""

import inspect
import json
import os
import typing
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any

from hermes_bwrap.errors import LaunchError


def reply_to(message: bytes, descriptors: Sequence[int], orders: Mapping[str, Callable[..., object]]) -> bytes:
    """Return the handler's answer or the error, as JSON. The answer to an unknown order is null."""
    try:
        return json.dumps({"answer": _carry_out(json.loads(message), descriptors, orders)}).encode()
    except LaunchError as error:
        cause, fix = error.cause, error.fix
    except Exception as error:
        cause = f"The running launch could not carry out the order: {type(error).__name__}: {error!s:.200}."
        fix = "Restart it, above all if hermes-bwrap has been updated since its start."
    return json.dumps({"error": [cause, fix]}).encode()


def _carry_out(request: object, descriptors: Sequence[int], orders: Mapping[str, Callable[..., object]]) -> object:
    match request:
        case [str(order), dict(details)]:
            if order not in orders:
                return None
            # A handler may keep an argument for later, when a wrong one would fail outside this call.
            signature = inspect.signature(orders[order])
            for name, value in signature.bind(*descriptors, **details).arguments.items():
                parameter = signature.parameters[name]
                is_plain = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
                if is_plain and not _fits(value, parameter.annotation):
                    raise TypeError(f"{order} cannot take that as {name}")
            return orders[order](*descriptors, **details)
    raise TypeError("it is not a name with arguments")


def _fits(value: Any, annotation: Any) -> bool:
    """Return whether a value from JSON has this type. Any value fits a type that JSON does not have."""
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in (UnionType, typing.Union):
        return any(_fits(value, each) for each in inner)
    if kind in (list, Sequence):
        return isinstance(value, list) and all(_fits(item, each) for each in inner for item in value)
    if kind is str:  # it may become a program's argument. fsencode raises if it cannot.
        return isinstance(value, str) and b"\0" not in os.fsencode(value)
    return type(value) is kind or kind not in (int, bool, dict, type(None))
