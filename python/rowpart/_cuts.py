"""Cuts: where each feature's bins end."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._borrow import borrow, borrow_weights
from ._context import Context, thread_context
from ._layout import Layout, by_feature, feature_traits, host_capsules
from ._matrix import Matrix, borrow_values_to_bin
from ._pickles import State, check_format, versioned
from ._reduce import Reduce, native_hook
from ._spaces import HOST, Array


class Cuts:
    """For each feature a rising cut for each bin: `bin <= b` means `x < cuts[feature][b]`.

    Use Cuts.find(), or give your own. The last cut closes the range, and may be infinite. Of a
    categorical feature's cuts only their number counts, so give range(categories).

    `categorical`, `monotone` and `row_entries` are as in Layout. `has_missing` says which features
    are known to have missing values. NaN is missing, and so is `missing`. What a sparse matrix
    leaves out is missing too, unless `absent_is_zero`. Bins and forests take both from their cuts.

    Cuts never change. They can be pickled, and used on any device.
    """

    def __init__(
        self,
        cuts: Iterable[Iterable[float]],
        *,
        categorical: Iterable[bool] | None = None,
        monotone: Iterable[int] | None = None,
        has_missing: Iterable[bool] | None = None,
        missing: float = math.nan,
        absent_is_zero: bool = False,
        row_entries: int = 0,
    ) -> None:
        vectors = [by_feature(each, "a feature's cuts", "float32", None) for each in cuts]
        self._set_up(
            Layout(
                map(len, vectors),
                categorical=categorical,
                monotone=monotone,
                row_entries=row_entries,
            ),
            np.concatenate(vectors),
            [False] * len(vectors) if has_missing is None else has_missing,
            missing,
            absent_is_zero,
        )

    def _set_up(
        self,
        layout: Layout,
        values: NDArray[Any],
        has_missing: Iterable[bool],
        missing: float,
        absent_is_zero: bool,
    ) -> None:
        self._absent_is_zero = bool(absent_is_zero)
        self._layout, self._missing = layout, float(missing)
        borrow(HOST, values, "the cuts", ("float32",), (layout.entries - 1,))
        self._values = HOST.read_only(values.copy())
        flags = by_feature(has_missing, "has_missing", "bool", layout.features)
        self._has_missing = HOST.read_only(flags)
        context = thread_context(HOST)
        with context.call():
            self._create_on(context)  # refuses cuts that do not rise

    @staticmethod
    def find(
        values: Matrix | Array,
        max_bin: int | Iterable[int] = 256,
        *,
        weights: Array | None = None,
        categorical: Iterable[bool] | None = None,
        monotone: Iterable[int] | None = None,
        missing: float = math.nan,
        absent_is_zero: bool = False,
        reduce: Reduce | None = None,
    ) -> Cuts:
        """The exact cuts of a (rows, features) array of float32 or float64. Waits.

        A sparse matrix gets the cuts of its dense twin. If it is a Matrix that says what is absent,
        that holds in the place of `absent_is_zero`.

        `max_bin` is the most bins of a numeric feature: one limit, or one for each feature. A
        categorical feature holds whole numbers from 0, and has a bin for each up to its highest.
        A row of weight 0 is as if absent, and a whole weight w is as w copies of the row.

        With `reduce`, as in Grower, workers get the cuts of all their rows together. All must make
        the call, with the same features and options.
        """
        space, source, (rows, features), absent_is_zero = borrow_values_to_bin(
            values, absent_is_zero
        )
        limits = max_bin if isinstance(max_bin, Iterable) else [max_bin] * features
        max_bins = by_feature(limits, "max_bin", "int32", features)
        traits = feature_traits(categorical, monotone, features)
        options = borrow_weights(space, weights, rows), missing, native_hook(space, reduce)
        # A context of its own frees the sort's scratch memory, and leaves the thread's to the hook.
        thread_context(space)  # without it, CUDA would take 3 ms to set up and free pinned memory
        with Context(space).call() as context:
            counts, found, has_missing, row_entries = _native.find_cuts(
                context, source, *host_capsules((max_bins, *traits)), *options
            )
        layout = Layout(
            np.frombuffer(counts, np.int32),
            categorical=traits[0],
            monotone=traits[1],
            row_entries=row_entries,
        )
        cuts = Cuts.__new__(Cuts)
        table = np.frombuffer(found, np.float32), np.frombuffer(has_missing, bool)
        cuts._set_up(layout, *table, missing, absent_is_zero)
        return cuts

    @property
    def layout(self) -> Layout:
        """The layout of their bins, for a grower or for histograms."""
        return self._layout

    @property
    def missing(self) -> float:
        return self._missing

    @property
    def absent_is_zero(self) -> bool:
        return self._absent_is_zero

    @property
    def has_missing(self) -> NDArray[np.bool]:
        flags: NDArray[np.bool] = self._has_missing
        return flags

    def __len__(self) -> int:
        return self._layout.features

    def __getitem__(self, feature: int) -> NDArray[np.float32]:
        """A feature's cuts, as a read-only NumPy array."""
        index = operator.index(feature)
        entries = self._layout.bins(index + len(self) if -len(self) <= index < 0 else index)
        cuts: NDArray[np.float32] = self._values[entries.start - 1 : entries.stop - 1]
        return cuts

    def __getstate__(self) -> State:
        bin_counts, categorical, monotone = self._layout._arrays
        return versioned(
            bin_counts=bin_counts,
            categorical=categorical,
            monotone=monotone,
            row_entries=self._layout.row_entries,
            values=self._values,
            has_missing=self._has_missing,
            missing=self._missing,
            absent_is_zero=self._absent_is_zero,
        )

    def __setstate__(self, state: State) -> None:
        check_format(state, "Cuts")
        options = {name: state[name] for name in ("categorical", "monotone", "row_entries")}
        layout = Layout(state["bin_counts"], **options)
        self._set_up(
            layout, state["values"], state["has_missing"], state["missing"], state["absent_is_zero"]
        )

    def _create_on(self, context: Context) -> _native.Handle:
        table = HOST.export(self._values), HOST.export(self._has_missing), self._missing
        return _native.create_cuts(context.handle, *host_capsules(self._layout._arrays), *table)


def check_cuts(cuts: object) -> None:
    if not isinstance(cuts, Cuts):
        raise TypeError(f"cuts is {type(cuts).__qualname__}, not Cuts")
