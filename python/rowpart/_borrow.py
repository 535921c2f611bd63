"""Checks each array's device, dtype and shape before the C code sees it.

To borrow an array is to check it and get its DLPack capsule, which points to the array's own
memory. Only small arguments, such as node ids and masks, are ever copied.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._spaces import Array, Shape, Space, space_of

FLOAT_DTYPES = ("float32", "float64")

Pattern = tuple[int | None, ...]  # a shape, with None for any length


class Borrowed(NamedTuple):
    array: Array  # never of a subclass
    capsule: object  # keeps the array's memory alive
    dtype: str
    shape: Shape
    strides: Shape
    is_read_only: bool

    @property
    def is_contiguous(self) -> bool:
        elements = 1
        for length, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if length > 1 and stride != elements:
                return 0 in self.shape
            elements *= length
        return True


def _fits(shape: Shape, pattern: Pattern) -> bool:
    return len(shape) == len(pattern) and all(
        wanted in (None, length) for length, wanted in zip(shape, pattern, strict=True)
    )


def unusable(array: Array, name: str, reason: Exception) -> TypeError:
    return TypeError(f"cannot use {name}, of {array.dtype}: {reason}")


def borrow(
    space: Space,
    array: Array,
    name: str,
    dtypes: Sequence[str] = (),
    shape: Pattern | None = None,
    *,
    writes: bool = False,
) -> Borrowed:
    """Checks an array, which may have any strides. `name` is for error messages."""
    found = space_of(array, name)
    if found is not space:
        raise TypeError(f"{name} is in {found}, but this call runs in {space}")
    try:
        array = space.base_view(array)
        capsule = space.export(array)
        borrowed = Borrowed(array, capsule, *_native.describe(capsule))
    except (BufferError, RuntimeError) as error:
        raise unusable(array, name, error) from None
    if dtypes and borrowed.dtype not in dtypes:
        raise TypeError(f"{name} is {borrowed.dtype}, but must be {' or '.join(dtypes)}")
    if shape is not None and not _fits(borrowed.shape, shape):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} has the shape {borrowed.shape}, but must have {wanted}")
    if writes:
        if borrowed.is_read_only:
            raise ValueError(f"{name} is read-only")
        space.mark_modified(array)
    return borrowed


def contiguous_capsule(
    space: Space,
    array: Array,
    name: str,
    dtypes: Sequence[str],
    shape: Pattern,
    *,
    writes: bool = False,
) -> object:
    """The capsule of an array that the C side takes as a plain pointer."""
    borrowed = borrow(space, array, name, dtypes, shape, writes=writes)
    if not borrowed.is_contiguous:
        raise ValueError(f"{name} must be C-contiguous")
    return borrowed.capsule


def _integers(values: Any) -> list[Any]:
    return [
        _integers(each) if type(each) in (list, tuple) else operator.index(each) for each in values
    ]


def host_array(values: Any, name: str, dtype: str) -> NDArray[Any]:
    """Python's numbers as an array. Refuses what NumPy would truncate or wrap around."""
    try:
        if np.dtype(dtype).kind in "iu":
            values = _integers(values)
        return np.array(values, dtype)
    except (TypeError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} must hold {dtype} values: {error}") from None


def count_axes(values: Array) -> int:
    """Of an array, or of nested Python sequences."""
    if isinstance(values, list | tuple):
        return 1 + count_axes(values[0]) if values else 1
    return getattr(values, "ndim", int(isinstance(values, Sequence)))


def small_array(
    space: Space, values: Array, name: str, dtypes: Sequence[str], shape: Pattern
) -> Array:
    """A small argument as a contiguous array. It may be strided, or a Python sequence."""
    if isinstance(values, Sequence):
        values = space.upload(host_array(values, name, dtypes[0]))
    borrowed = borrow(space, values, name, dtypes, shape)
    return borrowed.array if borrowed.is_contiguous else space.copy(borrowed.array, borrowed.dtype)


def small_capsule(
    space: Space, values: Array, name: str, dtypes: Sequence[str], shape: Pattern
) -> object:
    """The capsule of a small argument."""
    return space.export(small_array(space, values, name, dtypes, shape))


def optional_capsule(
    space: Space, values: Array | None, name: str, dtypes: Sequence[str], shape: Pattern
) -> object | None:
    return None if values is None else small_capsule(space, values, name, dtypes, shape)


def borrow_ids(
    space: Space, ids: Array, name: str, dtypes: Sequence[str], what: str, highest: int
) -> object:
    """A vector as dtypes[0]. One of another type is checked, so that no id wraps, and converted."""
    ids = small_array(space, ids, name, dtypes, (None,))
    if ids.dtype != space.dtype(dtypes[0]):
        with space.current():
            extremes = (int(ids.min()), int(ids.max())) if len(ids) else ()
        for extreme in extremes:
            if not 0 <= extreme <= highest:
                raise ValueError(f"{name} holds {extreme}, but {what} are from 0 to {highest}")
        ids = space.copy(ids, dtypes[0])
    return space.export(ids)


def borrow_bag(space: Space, bag: Array) -> object:
    """Samplers return signed ids."""
    return borrow_ids(space, bag, "bag", ("uint32", "int32", "int64"), "row ids", _native.MAX_ROWS)


def borrow_seed(space: Space, seed: int | Array) -> object:
    """A number, or an array of one element, whose contents a CUDA graph's replays can change."""
    if isinstance(seed, Real):
        seed = space.upload(host_array([seed], "seed", "uint64").view(np.int64))
    return small_capsule(space, seed, "seed", ("int64", "uint64"), (1,))


def borrow_floats(space: Space, values: Array, name: str, *shape: int | None) -> object:
    """An array as contiguous float32. One that is strided or float64 is copied."""
    floats = small_array(space, values, name, FLOAT_DTYPES, shape)
    is_single = floats.dtype == space.dtype("float32")
    return space.export(floats if is_single else space.copy(floats, "float32"))


def borrow_weights(space: Space, weights: Array | None, rows: int) -> object | None:
    return None if weights is None else borrow_floats(space, weights, "weights", rows)


def borrow_feature_mask(space: Space, mask: Array | None, shape: Shape) -> object | None:
    return optional_capsule(space, mask, "feature_mask", ("bool", "uint8"), shape)


def by_output(length: int, outputs: int) -> Shape:
    """The shape of values by row or by node. Only several outputs get an axis."""
    return (length,) if outputs == 1 else (length, outputs)


def borrow_predictions(space: Space, predictions: Array, rows: int, outputs: int) -> Borrowed:
    shape = (rows, outputs) if count_axes(predictions) == 2 else by_output(rows, outputs)
    return borrow(space, predictions, "predictions", ("float32",), shape, writes=True)


def length_or_zero(length: int, highest: int) -> int:
    """The length to allocate for an output. If it is out of range, the call will fail anyway."""
    return length if 0 <= operator.index(length) <= highest else 0
