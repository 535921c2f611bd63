"""Reading the sparse matrices of SciPy, CuPy and PyTorch as CSR, without changing them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._borrow import borrow, small_array
from ._spaces import Array, is_instance, space_of

_SCIPY_MODULES = ("scipy.sparse", "cupyx.scipy.sparse")  # the second follows the first
_INT32 = np.iinfo(np.int32)


class Csr(NamedTuple):
    elements: Array
    columns: Array
    row_offsets: Array
    features: int


def _is_scipy_like(matrix: object) -> bool:
    modules = (sys.modules.get(name) for name in _SCIPY_MODULES)
    return any(module.issparse(matrix) for module in modules if module)


def is_sparse(matrix: Any) -> bool:
    if is_instance(matrix, "torch", "Tensor"):
        return bool(matrix.layout != sys.modules["torch"].strided)
    return not isinstance(matrix, np.ndarray) and _is_scipy_like(matrix)


def to_csr(matrix: Any) -> Any:
    """The matrix itself, or a copy in its framework's CSR format."""
    if not is_sparse(matrix):
        raise TypeError(f"the matrix is {type(matrix).__qualname__}, which is not sparse")
    if len(matrix.shape) != 2:
        raise ValueError(f"the matrix has the shape {tuple(matrix.shape)}, but must have 2 axes")
    return matrix.tocsr() if _is_scipy_like(matrix) else matrix.to_sparse_csr()


def read_csr(csr: Any, kept_dtypes: Sequence[str]) -> Csr:
    """Its arrays, with int32 columns. Elements of any but the kept types become float32."""
    if _is_scipy_like(csr):
        elements, columns, offsets = csr.data, csr.indices, csr.indptr
    else:
        elements, columns, offsets = csr.values(), csr.col_indices(), csr.crow_indices()
    space, (rows, features) = space_of(elements, "the matrix"), csr.shape
    found = borrow(space, elements, "the matrix", shape=(None,))
    dtype = found.dtype if found.dtype in kept_dtypes else "float32"
    if dtype != found.dtype or not found.is_contiguous:
        with np.errstate(over="ignore"):  # binning names the row of a value that is too large
            elements = space.copy(elements, dtype)
    columns = small_array(space, columns, "columns", ("int32", "int64"), found.shape)
    if columns.dtype != space.dtype("int32"):
        with space.current():  # clipped, or a column out of range could wrap around into range
            columns = space.copy(columns.clip(_INT32.min, _INT32.max), "int32")
    offsets = small_array(space, offsets, "row_offsets", ("int64", "int32"), (rows + 1,))
    return Csr(elements, columns, offsets, features)


def sorted_copy(csr: Any) -> Any | None:
    """With rising columns, and repeated ones added up, which is what they mean to SciPy.

    None for PyTorch, which allows neither, and for bad offsets, on which SciPy's code would crash.
    """
    if not _is_scipy_like(csr):
        return None
    offsets = csr.indptr
    with space_of(offsets, "row_offsets").current():
        if offsets[0] != 0 or offsets[-1] > len(csr.data) or (offsets[1:] < offsets[:-1]).any():
            return None
        copy = csr.copy()
        copy.sum_duplicates()
    return copy
