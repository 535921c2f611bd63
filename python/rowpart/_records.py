"""Arrays of the library's records, which stay on their device. A field is a strided view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ._borrow import contiguous_capsule
from ._matrix import MissingCodes
from ._spaces import Array, Shape, Space, space_of
from ._split import CATEGORICAL, MISSING_LEFT, SPLIT_WORDS, Split, decode


@dataclass(frozen=True)
class Field:
    """`offset` is in bytes, as in the C headers. A `length` adds a last axis of that size."""

    offset: int
    dtype: str
    length: int | None = None

    def __get__(self, records: Records | None, owner: type) -> Array:
        if records is None:
            return self
        words = records._used_records().view(records._space.dtype(self.dtype))
        first = self.offset // np.dtype(self.dtype).itemsize
        return words[..., first if self.length is None else slice(first, first + self.length)]

    def __set__(self, records: Records, values: Array) -> None:
        with records._space.current():
            self.__get__(records, type(records))[...] = values


@dataclass(frozen=True)
class Flag:
    """One bit of each record's flags. No array can view a bit, so it is read as a copy."""

    bit: int

    def __get__(self, records: Records | None, owner: type) -> Array:
        if records is None:
            return self
        with records._space.current():
            return records._space.read_only(records._flags & self.bit != 0)

    def __set__(self, records: Records, values: Array) -> None:
        space = records._space
        with space.current():
            is_set = space.empty(records.shape, "bool")
            is_set[...] = values
            records._flags = records._flags & ~self.bit | is_set * self.bit


class Records:
    """Each record starts with a split. Its `bin` means nothing where it is categorical."""

    _WORDS: ClassVar[int]  # the size of a record, in 64-bit words

    node = Field(0, "int32")
    left = Field(4, "int32")
    right = Field(8, "int32")
    feature = Field(12, "int32")
    bin = Field(16, "int64")
    _flags = Field(24, "int32")
    missing_left = Flag(MISSING_LEFT)
    categorical = Flag(CATEGORICAL)

    _missing_codes: MissingCodes = None  # of the training matrix; pickles from 0.1 have none

    def __init__(self, records: Array, set_words: Array, missing_codes: MissingCodes) -> None:
        """Private: these come from the library's calls."""
        self._records = records
        self._set_words = set_words  # int32, since PyTorch cannot unpickle uint32
        self._missing_codes = missing_codes

    @property
    def _space(self) -> Space:
        return space_of(self._records, "the records")

    def _used_records(self) -> Array:
        return self._records

    def _borrow(self, space: Space, name: str) -> tuple[object, object]:
        """The capsules of the flattened records and of their category sets."""
        records = self._records.reshape(-1, self._WORDS)
        return (
            contiguous_capsule(space, records, name, ("int64",), (None, self._WORDS)),
            contiguous_capsule(space, self._set_words, name, ("int32",), (None,)),
        )

    @property
    def shape(self) -> Shape:
        return tuple(self._used_records().shape[:-1])

    def split_at(self, *index: int) -> Split:
        """One record as a Python value, categories included. Waits."""
        if len(index) != len(self.shape):
            raise IndexError(f"{index} does not name one record in the shape {self.shape}")
        download = self._space.download
        record = download(self._used_records()[index]).tobytes()
        return decode(record, lambda words: download(self._set_words[words]))


class Batch(Records):
    """Splits from make_splits(), for RowPartitioner.split(). It skips any of node NO_NODE."""

    _WORDS = SPLIT_WORDS

    @property
    def children(self) -> Array:
        """A read-only copy of each record's left child and then its right, or NO_NODE twice."""
        space = self._space
        with space.current():
            return space.read_only(self._records.view(space.dtype("int32"))[:, 1:3].flatten())
