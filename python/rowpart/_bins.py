"""Floats encoded by cuts."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NoReturn

from . import _native
from ._borrow import FLOAT_DTYPES, borrow
from ._context import Context
from ._cuts import Cuts, check_cuts
from ._errors import DataError
from ._matrix import Matrix, MatrixFields, borrow_values_to_bin
from ._spaces import Array, Space, space_like


class Bins(Matrix):
    """A matrix of the bins of `values`: a (rows, features) array of float32 or float64. Waits.

    It owns its codes, which are uint8 if those of every feature fit, and otherwise uint16. The
    highest code means "missing". A value at or past its feature's last cut takes the last bin, and
    a category that the cuts do not know is missing.

    With `column_major` it keeps a second copy by column, which the grower and the partitioner use
    by themselves. Rows that are only predicted on do not need it.

    A sparse matrix gives sparse bins, which have no second copy. An absent entry means what the
    cuts' `absent_is_zero` says, unless it is a Matrix that says so itself.
    """

    _sparse: MatrixFields | None = None

    def __init__(self, values: Matrix | Array, cuts: Cuts, *, column_major: bool = True) -> None:
        check_cuts(cuts)
        space, source, shape, _ = borrow_values_to_bin(values, cuts.absent_is_zero)
        if shape[1] != len(cuts):
            raise ValueError(f"values has the shape {shape}, but must have (any, {len(cuts)})")

        def encode_all(all_may_be_missing: bool) -> None:
            if isinstance(source, MatrixFields):
                self._encode_sparse(space, source, cuts, all_may_be_missing)
                return
            self._allocate(space, shape[0], cuts, column_major, all_may_be_missing)
            with self._context.call() as context:
                _native.encode_bins(self._handle, source, 0)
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

        with space.current():
            super().__init__(
                self._view(by_row, dtype, rows, row_stride)[:, :features], missing=missing
            )
            if column_major:
                self._by_column = Matrix(
                    self._view(by_column, dtype, features, rows).T, missing=missing
                )

    def _encode_sparse(
        self, space: Space, values: MatrixFields, cuts: Cuts, all_may_be_missing: bool
    ) -> None:
        self._cuts, self._context = cuts, Context(space)
        with self._context.call():
            self._handle = _native.create_sparse_bins(
                cuts._create_on(self._context), values, all_may_be_missing
            )
        dtype, missing, codes, columns, offsets, zero_bins = _native.describe_sparse_bins(
            self._handle
        )
        _, entries, *_ = _native.describe(values.elements)
        offset_dtype, offset_count, *_ = _native.describe(values.row_offsets)
        elements = self._view(codes, dtype, *entries)
        self._sparse = MatrixFields(
            space.export(elements),
            values.shape,
            row_offsets=space.export(self._view(offsets, offset_dtype, *offset_count)),
            columns=space.export(self._view(columns, "int32", *entries)),
            absent_is_zero=bool(zero_bins),
            zero_bins=space.export(self._view(zero_bins, "uint32", len(cuts)))
            if zero_bins
            else None,
        )
        super().__init__(elements, missing=missing)

    def _view(self, address: int, dtype: str, *shape: int) -> Array:
        space, length = self._context.space, math.prod(shape)
        if length == 0:
            return space.empty(shape, dtype)
        return space.view(self._handle, address, length, dtype).reshape(shape)

    def _borrow_elements(self, space: Space) -> tuple[MatrixFields, bool]:
        if self._sparse is None:
            return super()._borrow_elements(space)
        codes = borrow(space, self._elements, "the matrix")  # refuses another space
        return self._sparse._replace(elements=codes.capsule), False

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
        """A (rows, features) view, which keeps the memory alive and must not be written to.

        Of sparse bins it is a vector, with the code of each entry, by row and then by column.
        """
        return self._elements[...]

    def __reduce__(self) -> NoReturn:
        raise TypeError("Bins cannot be pickled or copied; keep their cuts, and encode again")
