"""A description of the caller's feature matrix."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _native
from ._borrow import (
    FLOAT_DTYPES,
    borrow,
    contiguous_capsule,
    host_array,
    optional_capsule,
    small_array,
)
from ._context import Context, thread_context
from ._errors import DataError
from ._spaces import Array, Space, space_of
from ._sparse import is_sparse, read_csr, sorted_copy, to_csr

_DTYPES = ("uint8", "uint16", "uint32", "float32")
_NO_MISSING_BIN = -1

MissingCodes: TypeAlias = int | Array | None  # one for all features, one for each, or not named


class MatrixFields(NamedTuple):
    """A rowpart_matrix, in the order that the C side reads it."""

    elements: object
    shape: tuple[int, ...]
    strides: tuple[int, ...] = (0, 0)
    packed_bits: int = 0
    row_offsets: object | None = None
    columns: object | None = None
    absent_is_zero: bool = False
    zero_bins: object | None = None
    missing_bins: object | None = None
    missing_bin: int = _NO_MISSING_BIN
    missing_value: float = math.nan


class Matrix:
    """A (rows, features) array with any strides, and what is missing in it. It is not copied.

    It holds uint8, uint16 or uint32 bins, or float32 values. For bins, `missing` is one code, or a
    code for each feature with -1 for none. Among floats NaN is missing, and so is `missing`. If
    there is no `missing` to give, pass the array itself to any call.
    """

    _by_column: Matrix | None = None  # a second copy, which partitions faster
    _absent_is_zero: bool | None = None  # None if it does not say

    def __init__(self, elements: Array, *, missing: float | Array | None = None) -> None:
        if is_sparse(elements):
            raise TypeError("the matrix is sparse: pass it to Matrix.sparse()")
        self._elements = elements
        space = space_of(elements, "the matrix")
        fields, holds_floats = self._borrow_elements(space)
        self._missing_value, self._missing_bins = math.nan, None
        self._missing_bin: int | None = None
        if missing is None:
            return
        if holds_floats:
            self._missing_value = float(missing)
        elif isinstance(missing, Sequence) or getattr(missing, "shape", None):
            self._missing_bins = small_array(
                space, missing, "missing", ("int64",), (fields.shape[1],)
            )
        else:
            self._missing_bin = int(host_array([missing], "missing", "int64")[0])

    @staticmethod
    def csr(
        elements: Array,
        columns: Array,
        row_offsets: Array,
        features: int,
        *,
        absent_is_zero: bool | None = None,
        missing: float | Array | None = None,
    ) -> Matrix:
        """A sparse matrix, from what SciPy calls data, indices and indptr. Waits, to check them.

        Columns are int32, and rise within each row. A DataError names the first row that is
        malformed. `absent_is_zero` is as in sparse().
        """
        return _Sparse(elements, columns, row_offsets, features, absent_is_zero, missing)

    @staticmethod
    def sparse(
        matrix: Any, *, absent_is_zero: bool | None = None, missing: float | Array | None = None
    ) -> Matrix:
        """A sparse matrix or array of SciPy, CuPy or PyTorch, in any format. Waits, to check it.

        An absent entry is missing, unless `absent_is_zero`. With None, cuts and forests go by their
        own `absent_is_zero`. uint8, uint16 and uint32 are bins, and other types become float32.

        Calls also take the matrix itself, but then convert and check it each time. It is never
        changed. Its indices are copied, and its elements are read in place where they can be.
        """
        return _read_sparse(matrix, _DTYPES, absent_is_zero, missing)

    @staticmethod
    def packed(
        string: Array,
        bits: int,
        shape: Sequence[int],
        *,
        order: Literal["C", "F"] = "C",
        missing: int | Array | None = None,
    ) -> Matrix:
        """Bins of 1 to 32 bits in a uint8 vector, with no padding and the lowest bit first."""
        return _Packed(string, bits, shape, order, missing)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._borrow_elements(space_of(self._elements, "the matrix"))[0].shape

    @property
    def _missing_codes(self) -> MissingCodes:
        return self._missing_bin if self._missing_bins is None else self._missing_bins

    def _borrow_elements(self, space: Space) -> tuple[MatrixFields, bool]:
        """Returns the fields, and whether they are floats. Not cached: a tensor can be resized."""
        found = borrow(space, self._elements, "the matrix", _DTYPES, (None, None))
        return MatrixFields(found.capsule, found.shape, found.strides), found.dtype == "float32"


class _Packed(Matrix):
    def __init__(
        self, string: Array, bits: int, shape: Sequence[int], order: str, missing: Array
    ) -> None:
        rows, features = map(operator.index, shape)
        self._bits, self._shape = operator.index(bits), (rows, features)
        if not 1 <= self._bits <= 32:
            raise ValueError(f"bits is {bits}, but must be from 1 to 32")
        if min(rows, features) < 0:
            raise ValueError(f"the shape {self._shape} has a negative length")
        if order not in ("C", "F"):
            raise ValueError(f"order is {order!r}, but must be 'C' or 'F'")
        self._strides = (features, 1) if order == "C" else (1, rows)
        super().__init__(string, missing=missing)

    def _borrow_elements(self, space: Space) -> tuple[MatrixFields, bool]:
        string = contiguous_capsule(space, self._elements, "the packed bins", ("uint8",), (None,))
        length, needed = len(self._elements), (math.prod(self._shape) * self._bits + 7) // 8
        if length < needed:
            raise ValueError(f"the packed bins have {length} bytes, but their shape needs {needed}")
        return MatrixFields(string, self._shape, self._strides, self._bits), False


class _Sparse(Matrix):
    def __init__(
        self,
        elements: Array,
        columns: Array,
        offsets: Array,
        features: int,
        absent_is_zero: bool | None,
        missing: Array,
    ) -> None:
        space = space_of(elements, "the matrix")
        (self._entries,) = borrow(space, elements, "the matrix", shape=(None,)).shape
        offsets = small_array(space, offsets, "row_offsets", ("int64", "int32"), (None,))
        if len(offsets) == 0:
            raise ValueError("row_offsets is empty, but must be one longer than the rows")
        columns = borrow(space, columns, "columns", ("int32",), (self._entries,)).array
        # Most calls trust the offsets and columns, so keep copies that cannot change once checked.
        self._offsets = space.copy(offsets, offsets.dtype)
        self._columns = space.copy(columns, "int32")
        self._shape = len(offsets) - 1, operator.index(features)
        self._absent_is_zero = absent_is_zero
        super().__init__(elements, missing=missing)
        # A context of its own, so that an error that the thread has deferred is not blamed on this.
        thread_context(space)  # as in Cuts.find()
        with Context(space).call() as context:
            _native.check_sparse(context, self._borrow_elements(space)[0])

    def _borrow_elements(self, space: Space) -> tuple[MatrixFields, bool]:
        fields = MatrixFields(
            contiguous_capsule(space, self._elements, "the matrix", _DTYPES, (self._entries,)),
            self._shape,
            row_offsets=space.export(self._offsets),
            columns=contiguous_capsule(
                space, self._columns, "columns", ("int32",), (self._entries,)
            ),
            absent_is_zero=bool(self._absent_is_zero),
        )
        return fields, self._elements.dtype == space.dtype("float32")


def _read_sparse(
    matrix: Any,
    kept_dtypes: Sequence[str],
    absent_is_zero: bool | None = None,
    missing: Array = None,
) -> Matrix:
    # The check tells whether it is sorted. SciPy's flags can be stale, and reading them sets them.
    csr = to_csr(matrix)
    try:
        return _Sparse(*read_csr(csr, kept_dtypes), absent_is_zero, missing)
    except DataError:
        csr = sorted_copy(csr)
        if csr is None:
            raise
    return _Sparse(*read_csr(csr, kept_dtypes), absent_is_zero, missing)


def as_matrix(matrix: Matrix | Array) -> Matrix:
    if isinstance(matrix, Matrix):
        return matrix
    return Matrix.sparse(matrix) if is_sparse(matrix) else Matrix(matrix)


class Floats(NamedTuple):
    """Rows for cuts, bins or a forest."""

    space: Space
    source: MatrixFields | object  # a rowpart_matrix, or the capsule of a rowpart_array
    shape: tuple[int, ...]
    absent_is_zero: bool


def borrow_float_rows(
    values: Matrix | Array, name: str, absent_is_zero: bool, space: Space | None = None
) -> Floats:
    """`absent_is_zero` is for a matrix that does not say. A bare sparse matrix is never bins."""
    if is_sparse(values):
        values = _read_sparse(values, ("float32",))
    if not isinstance(values, Matrix):
        space = space or space_of(values, name)
        array = borrow(space, values, name, FLOAT_DTYPES, (None, None))
        return Floats(space, array.capsule, array.shape, absent_is_zero)
    space = space or space_of(values._elements, name)
    fields, holds_floats = borrow_matrix(space, values)
    if not holds_floats:
        raise TypeError(f"{name} holds bins, but this call needs floats")
    if values._absent_is_zero is None:
        fields = fields._replace(absent_is_zero=absent_is_zero)
    return Floats(space, fields, fields.shape, fields.absent_is_zero)


def borrow_values_to_bin(values: Matrix | Array, absent_is_zero: bool) -> Floats:
    floats = borrow_float_rows(values, "values", absent_is_zero)
    if isinstance(floats.source, MatrixFields) and floats.source.row_offsets is None:
        raise TypeError("values is a dense Matrix: pass its array, and give `missing` to the cuts")
    return floats


def copy_missing_codes(space: Space, matrix: Matrix | Array) -> MissingCodes:
    """The matrix's missing codes, for a tree or a histogram that is made from it to keep."""
    codes = as_matrix(matrix)._missing_codes
    return codes if isinstance(codes, int | None) else space.copy(codes, "int64")


def _resize_codes(space: Space, codes: Array, features: int) -> Array:
    """A tree also applies to a matrix with more features than it was grown on, or with fewer."""
    if len(codes) == features:
        return codes
    resized = space.empty((features,), "int64")
    with space.current():
        resized[...] = _NO_MISSING_BIN
        resized[: len(codes)] = codes[:features]
    return resized


def borrow_matrix(
    space: Space, matrix: Matrix | Array, default_codes: MissingCodes = None
) -> tuple[MatrixFields, bool]:
    """Returns the fields, and whether the matrix holds floats.

    `default_codes` are the missing codes to use if the matrix names none.
    """
    matrix = as_matrix(matrix)
    fields, holds_floats = matrix._borrow_elements(space)
    fields = fields._replace(missing_value=matrix._missing_value)
    features, codes = fields.shape[1], matrix._missing_codes
    if codes is None:
        codes = default_codes
        if not isinstance(codes, int | None):
            codes = _resize_codes(space, codes, features)
    if isinstance(codes, int):
        return fields._replace(missing_bin=codes), holds_floats
    by_feature = optional_capsule(space, codes, "missing", ("int64",), (features,))
    return fields._replace(missing_bins=by_feature), holds_floats


def borrow_bins(
    space: Space, matrix: Matrix | Array, default_codes: MissingCodes = None
) -> MatrixFields:
    fields, holds_floats = borrow_matrix(space, matrix, default_codes)
    if holds_floats:
        raise TypeError("the matrix is float32, but this call needs bins")
    return fields
