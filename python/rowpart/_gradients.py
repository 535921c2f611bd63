"""What trees learn from: pairs of one output or of several, or class labels."""

from __future__ import annotations

import operator
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from . import _native
from ._borrow import borrow, borrow_ids, borrow_weights, contiguous_capsule, count_axes
from ._spaces import Array, Shape, Space

_LABEL_DTYPES = ("int32", "int64", "int16", "int8", "uint8")


@dataclass(frozen=True, eq=False)
class ClassLabels:
    """Each row's class, from 0 to `classes` - 1. Any call takes these in the place of pairs.

    There is an output for each class. A row stands for the pair (-weight, weight) in its own, and
    (0, weight) in the others: squared error on one-hot labels, without the one-hot matrix. So with
    a reg_lambda of 0 a gain is the fall in Gini impurity, times the node's weight, and a node's
    weights are its classes' shares.

    int32 labels and float32 weights are read in place. Others are converted in each call.
    """

    labels: Array
    classes: int
    _: KW_ONLY
    weights: Array | None = None


class GradientFields(NamedTuple):
    """A rowpart_gradients, in the order that the C side reads it."""

    rows: int
    outputs: int
    pairs: object | None = None
    strides: Shape = (1, 1)  # in pairs
    classes: object | None = None
    weights: object | None = None


def output_axis(pairs: Array | ClassLabels) -> Shape:
    """The axis that results get for the outputs. Pairs of the shape (rows, 2) give them none."""
    if isinstance(pairs, ClassLabels):
        return (pairs.classes,)
    return tuple(pairs.shape[1:-1])


def _check_outputs(outputs: int, name: str) -> int:
    if not 1 <= operator.index(outputs) <= _native.MAX_OUTPUTS:
        raise ValueError(f"{name} is {outputs}, but must be from 1 to {_native.MAX_OUTPUTS}")
    return outputs


def _borrow_labels(space: Space, given: ClassLabels, rows: int | None) -> GradientFields:
    classes = _check_outputs(given.classes, "classes")
    labels = borrow_ids(space, given.labels, "labels", _LABEL_DTYPES, "classes", classes - 1)
    count = len(given.labels)
    if rows not in (None, count):
        raise ValueError(f"there are {count} labels, but the matrix has {rows} rows")
    weights = borrow_weights(space, given.weights, count)
    return GradientFields(count, classes, classes=labels, weights=weights)


def borrow_gradients(space: Space, pairs: Array | ClassLabels, rows: int | None) -> GradientFields:
    if isinstance(pairs, ClassLabels):
        return _borrow_labels(space, pairs, rows)
    if count_axes(pairs) != 3:
        capsule = contiguous_capsule(space, pairs, "pairs", ("float32",), (rows, 2))
        return GradientFields(len(pairs), 1, capsule)
    found = borrow(space, pairs, "pairs", ("float32",), (rows, None, 2))
    rows, outputs, _ = found.shape
    # A framework may report any stride for an axis that is never stepped along.
    by_row = found.strides[0] if rows > 1 else 0
    by_output = found.strides[1] if rows > 0 and outputs > 1 else 0
    if (rows > 0 and found.strides[2] != 1) or any(
        each < 0 or each % 2 for each in (by_row, by_output)
    ):
        raise ValueError(
            f"pairs has the strides {found.strides}, but the last must be 1, and the others even "
            "and not negative; make it C-contiguous"
        )
    _check_outputs(outputs, "the pairs' number of outputs")
    return GradientFields(rows, outputs, found.capsule, (by_row // 2, by_output // 2))
