"""Floats encoded by cuts."""

from __future__ import annotations

from contextlib import suppress
from typing import NoReturn

from . import _native
from ._borrow import FLOAT_DTYPES, borrow
from ._context import Context
from ._cuts import Cuts, check_cuts
from ._errors import DataError
from ._matrix import Matrix
from ._spaces import Array, Space, space_like, space_of


class Bins(Matrix):
    """A matrix of the bins of `values`: a (rows, features) array of float32 or float64. Waits.

    It owns its codes, which are uint8 if those of every feature fit, and otherwise uint16. The
    highest code means "missing". A value at or past its feature's last cut takes the last bin, and
    a category that the cuts do not know is missing.

    With `column_major` it keeps a second copy by column, which the grower and the partitioner use
    by themselves. Rows that are only predicted on do not need it.
    """

    def __init__(self, values: Array, cuts: Cuts, *, column_major: bool = True) -> None:
        check_cuts(cuts)
        space = space_of(values, "values")
        source = borrow(space, values, "values", FLOAT_DTYPES, (None, len(cuts)))

        def encode_all(all_may_be_missing: bool) -> None:
            self._allocate(space, source.shape[0], cuts, column_major, all_may_be_missing)
            with self._context.call() as context:
                _native.encode_bins(self._handle, source.capsule, 0)
                _native.wait_for_work(context)

        # A code for missing values can double the size, so a feature gets one only if the cuts'
        # data needed it. New data may need more. Any other error is found again.
        with suppress(DataError):
            encode_all(False)
            return
        self.__dict__.clear()  # frees the first codes
        encode_all(True)

    @staticmethod
    def zeros(
        rows: int,
        cuts: Cuts,
        *,
        like: Array | None = None,
        column_major: bool = True,
        all_may_be_missing: bool = True,
    ) -> Bins:
        """Bins for encode() to fill, chunk by chunk, on the kind and device of `like`. Waits.

        A code for missing values makes a feature of 256 bins take 16 bits. Without
        `all_may_be_missing` only the categorical features and those of cuts.has_missing get one,
        and a missing value in another is a DataError.
        """
        check_cuts(cuts)
        bins = Bins.__new__(Bins)
        bins._allocate(space_like(like), rows, cuts, column_major, all_may_be_missing)
        return bins

    def _allocate(
        self, space: Space, rows: int, cuts: Cuts, column_major: bool, all_may_be_missing: bool
    ) -> None:
        self._cuts, features = cuts, len(cuts)
        context = self._context = Context(space)
        with context.call():
            self._handle = _native.create_bins(
                cuts._create_on(context), rows, column_major, all_may_be_missing
            )
            dtype, row_stride, by_row, by_column, codes = _native.describe_bins(self._handle)
            # A copy, since trees and histograms may keep these for longer than the bins.
            missing = context.copy_out(codes, (features,), "int64")

        def view(address: int, lines: int, length: int) -> Array:
            if rows == 0:
                return space.empty((lines, length), dtype)
            return space.view(self._handle, address, lines * length, dtype).reshape(lines, length)

        with space.current():
            super().__init__(view(by_row, rows, row_stride)[:, :features], missing=missing)
            if column_major:
                self._by_column = Matrix(view(by_column, features, rows).T, missing=missing)

    def encode(self, values: Array, first_row: int = 0) -> None:
        """Encodes a chunk into the rows from `first_row` on. After a DataError none has changed."""
        space = self._context.space
        source = borrow(space, values, "values", FLOAT_DTYPES, (None, len(self._cuts)))
        with self._context.call(checks_data=True):
            _native.encode_bins(self._handle, source.capsule, first_row)
            space.mark_modified(self._elements)

    @property
    def cuts(self) -> Cuts:
        return self._cuts

    @property
    def codes(self) -> Array:
        """A (rows, features) view, which keeps the memory alive and must not be written to."""
        return self._elements[...]

    def __reduce__(self) -> NoReturn:
        raise TypeError("Bins cannot be pickled or copied; keep their cuts, and encode again")
