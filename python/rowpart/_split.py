"""A split as a Python value, and its C record."""

from __future__ import annotations

import struct
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._borrow import host_array

NO_NODE = -1
SPLIT_WORDS = 4  # the size of a rowpart_split, in 64-bit words

MISSING_LEFT, OR_EQUAL, CATEGORICAL, SET_LEFT = 1, 2, 4, 8
_RECORD = struct.Struct("=4i8sI4x")
_BIN, _THRESHOLD, _SET = struct.Struct("=q"), struct.Struct("=f4x"), struct.Struct("=2I")

Test = Literal["bin", "threshold"]


@dataclass(frozen=True)
class Split:
    """Splits the leaf `node` into `left` and `right`.

    The children's ids must be unused, but one of them may be `node` itself. Except for
    split_by_flags(), a split has a feature and one of three tests:

    - `bin`, for bins: those up to and including it go left, so -1 sends none.
    - `threshold`, for floats: those below it go left, and with `or_equal` those equal to it.
    - `categories`: these codes go right, or left with `categories_left`.

    Missing values go right, unless `missing_left`.
    """

    node: int
    left: int
    right: int
    feature: int | None = None
    _: KW_ONLY
    bin: int | None = None
    threshold: float | None = None
    categories: Collection[int] | None = None
    missing_left: bool = False
    or_equal: bool = False
    categories_left: bool = False

    def with_children(self, left: int, right: int) -> Split:
        return replace(self, left=left, right=right)


def _set_words(categories: Collection[int]) -> NDArray[np.uint32]:
    codes = host_array(categories, "categories", "uint32")
    words = np.zeros(int(codes.max()) // 32 + 1 if len(codes) else 0, np.uint32)
    np.bitwise_or.at(words, codes // 32, np.uint32(1) << codes % 32)
    return words


def _check_test(split: Split, test: Test) -> None:
    given = [
        name for name in ("bin", "threshold", "categories") if getattr(split, name) is not None
    ]
    if split.feature is None or given not in ([test], ["categories"]):
        raise ValueError(f"on this matrix it needs a feature, and either {test} or categories")


class _Encoder:
    def __init__(self, test: Test | None) -> None:
        self.test = test
        self.sets: list[NDArray[np.uint32]] = [np.zeros(0, np.uint32)]
        self.word_count = 0

    def _operand(self, split: Split) -> bytes:
        if self.test is None or split.node == NO_NODE:
            return b""
        _check_test(split, self.test)
        if split.categories is None:
            return _BIN.pack(split.bin) if self.test == "bin" else _THRESHOLD.pack(split.threshold)
        words, offset = _set_words(split.categories), self.word_count
        self.sets.append(words)
        self.word_count += len(words)
        return _SET.pack(offset, len(words))

    def record(self, split: Split) -> bytes:
        flags = (
            MISSING_LEFT * bool(split.missing_left)
            | OR_EQUAL * bool(split.or_equal)
            | CATEGORICAL * (split.categories is not None)
            | SET_LEFT * bool(split.categories_left)
        )
        ids = split.node, split.left, split.right, split.feature or 0
        return _RECORD.pack(*ids, self._operand(split), flags)


def encode(splits: Iterable[Split], test: Test | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """A batch's records and category bitsets. `test` is None for split_by_flags()."""
    encoder, records = _Encoder(test), bytearray()
    for index, split in enumerate(splits):
        if not isinstance(split, Split):
            raise TypeError(f"split record {index} is {type(split).__qualname__}, not Split")
        try:
            records += encoder.record(split)
        except (ValueError, OverflowError, struct.error) as error:
            raise ValueError(f"split record {index}, {split}: {error}") from None
    return np.frombuffer(records, np.int64).reshape(-1, SPLIT_WORDS), np.concatenate(encoder.sets)


def decode(record: bytes, read_words: Callable[[slice], NDArray[Any]]) -> Split:
    """Reads a record that the library made. Those test bins or categories, never floats."""
    node, left, right, feature, operand, flags = _RECORD.unpack_from(record)
    split = Split(node, left, right, feature, missing_left=bool(flags & MISSING_LEFT))
    if not flags & CATEGORICAL:
        return replace(split, bin=_BIN.unpack(operand)[0])
    offset, count = _SET.unpack(operand)
    bits = np.unpackbits(
        read_words(slice(offset, offset + count)).view(np.uint8), bitorder="little"
    )
    codes = frozenset(map(int, np.flatnonzero(bits)))
    return replace(split, categories=codes, categories_left=bool(flags & SET_LEFT))
