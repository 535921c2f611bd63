"""The hook through which workers combine their integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

from . import _native
from ._borrow import contiguous_capsule
from ._context import thread_context
from ._spaces import Array, Space

Reduction = Literal["sum", "max"]
Reduce = Callable[[Array, Reduction], object]


def _all_reduce(space: Space, reduce: Reduce, address: int, count: int, how: Reduction) -> None:
    """Calls the hook on a copy, which it may keep."""
    values = space.empty((count,), "int64")
    copier = thread_context(space)  # the caller's own context is in the middle of a call
    with copier.call() as context:
        _native.copy_from(context, address, space.export(values))
    result = reduce(values, how)
    if result is not None and result is not values:
        raise TypeError(f"reduce must work in place, but returned {type(result).__qualname__}")
    reduced = contiguous_capsule(space, values, "the reduced array", ("int64",), (count,))
    with copier.call() as context:
        _native.copy_to(context, address, reduced)


def native_hook(space: Space, reduce: Reduce | None) -> _native.Hook:
    return None if reduce is None else partial(_all_reduce, space, reduce)
