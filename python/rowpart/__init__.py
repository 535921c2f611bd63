"""Row partitioning, top-k, sort, binning, tree growth and prediction, on CUDA and OpenMP.

Calls take NumPy, CuPy and PyTorch arrays without copying them, run on the current stream, and
return the same kind of array.
"""

from . import _native
from ._bins import Bins
from ._bootstrap import draw_bag
from ._context import deferred_errors, get_num_threads, release_memory, set_num_threads
from ._criterion import SplitSums, rank_gains, sum_splits
from ._cuts import Cuts
from ._errors import BatchError, DataError, WorkersError
from ._forest import Forest
from ._gradients import ClassLabels
from ._grower import Grower
from ._histograms import (
    Histograms,
    build_histograms,
    choose_scale,
    count_exponents,
    subtract_histograms,
)
from ._layout import Layout
from ._matrix import Matrix
from ._partitioner import RowPartitioner
from ._ragged import scan_ragged, topk_ragged
from ._ranking import Candidates, SplitRules, make_splits, rank_across_nodes, rank_splits
from ._records import Batch
from ._select import argpartition, argsort, kth_value, partition, scan, sort, sort_by_key, topk
from ._split import NO_NODE, Split
from ._tree import Tree

__version__: str = _native.VERSION
BUILT_WITH_CUDA: bool = bool(_native.HAS_CUDA)

__all__ = [
    "BUILT_WITH_CUDA",
    "NO_NODE",
    "Batch",
    "BatchError",
    "Bins",
    "Candidates",
    "ClassLabels",
    "Cuts",
    "DataError",
    "Forest",
    "Grower",
    "Histograms",
    "Layout",
    "Matrix",
    "RowPartitioner",
    "Split",
    "SplitRules",
    "SplitSums",
    "Tree",
    "WorkersError",
    "argpartition",
    "argsort",
    "build_histograms",
    "choose_scale",
    "count_exponents",
    "deferred_errors",
    "draw_bag",
    "get_num_threads",
    "kth_value",
    "make_splits",
    "partition",
    "rank_across_nodes",
    "rank_gains",
    "rank_splits",
    "release_memory",
    "scan",
    "scan_ragged",
    "set_num_threads",
    "sort",
    "sort_by_key",
    "subtract_histograms",
    "sum_splits",
    "topk",
    "topk_ragged",
]

# Pickles and tracebacks name a class by its module, and only this one is public.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
