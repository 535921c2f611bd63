"""The feature layout."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._borrow import borrow, host_array
from ._context import Context, thread_context
from ._spaces import HOST


def by_feature(values: Any, name: str, dtype: str, features: int | None) -> NDArray[Any]:
    array = host_array(values.tolist() if hasattr(values, "tolist") else list(values), name, dtype)
    borrow(HOST, array, name, shape=(features,))
    return array


def feature_traits(
    categorical: Iterable[bool] | None, monotone: Iterable[int] | None, features: int
) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
    return (
        None if categorical is None else by_feature(categorical, "categorical", "bool", features),
        None if monotone is None else by_feature(monotone, "monotone", "int8", features),
    )


def host_capsules(
    arrays: tuple[NDArray[Any], NDArray[Any] | None, NDArray[Any] | None],
) -> tuple[object, object, object]:
    """Of the features' bin counts or limits, and their two traits."""
    counts, categorical, monotone = (None if each is None else HOST.export(each) for each in arrays)
    return counts, categorical, monotone


class Layout:
    """How many bins each feature has, and so where they are in a histogram.

    A missing value has no bin. For each feature, `categorical` says whether its bins are category
    codes, and `monotone` is 1 if predictions may only rise with it, -1 if they may only fall, and
    otherwise 0. For sparse matrices, give as `row_entries` about how many values a row stores on
    average, and at least 1, since 0 means dense. A grower plans its memory by it. One layout can be
    used on any device.
    """

    _row_entries = 0  # pickles from 0.1 have none

    def __init__(
        self,
        bin_counts: Iterable[int],
        *,
        categorical: Iterable[bool] | None = None,
        monotone: Iterable[int] | None = None,
        row_entries: int = 0,
    ) -> None:
        self._row_entries = operator.index(row_entries)
        counts = by_feature(bin_counts, "bin_counts", "int32", None)
        self._features = count = len(counts)
        self._arrays = counts, *feature_traits(categorical, monotone, count)
        context = thread_context(HOST)
        with context.call():
            self._entries, self._set_words = _native.layout_sizes(self._handle_on(context))

    @property
    def features(self) -> int:
        return self._features

    @property
    def entries(self) -> int:
        """The length of a histogram: 1 for the total, and 1 for each bin."""
        return self._entries

    @property
    def row_entries(self) -> int:
        return self._row_entries

    def bins(self, feature: int) -> slice:
        """The entries of a feature's bins."""
        context = thread_context(HOST)
        with context.call():
            first = _native.first_entry(self._handle_on(context), feature)
        if first < 0:
            raise IndexError(f"feature is {feature}, but the layout has {self._features}")
        return slice(first, first + int(self._arrays[0][feature]))

    def _has_bins_of(self, other: Layout) -> bool:
        return self is other or np.array_equal(self._arrays[0], other._arrays[0])

    def _create_on(self, context: Context) -> _native.Handle:
        return _native.create_layout(
            context.handle, *host_capsules(self._arrays), self._row_entries
        )

    def _handle_on(self, context: Context) -> _native.Handle:
        """The context's own C layout, made on first use. Call this inside context.call()."""
        return context.child_for(self, self._create_on)
