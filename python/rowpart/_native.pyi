# The extension module, in python/native. A _Capsule is an array's DLPack capsule.
from collections.abc import Callable
from typing import Literal, TypeAlias, type_check_only

from ._gradients import GradientFields
from ._matrix import MatrixFields

@type_check_only
class Handle: ...

_Capsule: TypeAlias = object
_Shape: TypeAlias = tuple[int, ...]
_Span: TypeAlias = tuple[int, int]  # an address and a length
_Ragged: TypeAlias = tuple[_Capsule, _Capsule, int]  # elements, offsets, longest
_Batch: TypeAlias = tuple[_Capsule, _Capsule, bool]  # splits, set words, on the device
# The layout, scale, sums, nodes and outputs, and whether rows are counted.
_Histograms: TypeAlias = tuple[Handle, _Capsule, _Capsule, _Capsule, _Capsule, int, bool]
_Rules: TypeAlias = tuple[float, ...]
_Tree: TypeAlias = tuple[_Capsule, _Capsule, _Capsule, _Capsule]  # nodes, count, set words, values
_TrainingSet: TypeAlias = tuple[GradientFields, _Capsule, _Capsule, _Capsule]  # bag, mask, seed
# The addresses of the node count, nodes and set words, and of the values, weights and row counts.
GrownTree: TypeAlias = tuple[int, _Span, _Span, tuple[int, int, int]]
_Append: TypeAlias = tuple[int, Handle | None]  # output, cuts
_Table: TypeAlias = tuple[_Capsule, ...]  # trees, nodes, set words, values
_Bootstrap: TypeAlias = tuple[int, int, _Capsule, int, int]  # rows, draws, seed, first row, count
Hook: TypeAlias = Callable[[int, int, Literal["sum", "max"]], None] | None

VERSION: str
HAS_CUDA: int
EXPONENTS: int
MAX_ROWS: int
MAX_OUTPUTS: int
MAX_NODES: int
MAX_CANDIDATES: int

def describe(array: _Capsule, /) -> tuple[str, _Shape, _Shape, bool]: ...
def export_vector(
    owner: object, gpu: int, address: int, length: int, signed: bool, bits: int, /
) -> _Capsule: ...
def create_context(gpu: int, stream: int, threads: int, /) -> Handle: ...
def enter_stream(context: Handle, stream: int, /) -> None: ...
def leave_stream(context: Handle, /) -> None: ...
def wait_for_work(context: Handle, /) -> None: ...
def count_threads(context: Handle, /) -> int: ...
def set_threads(context: Handle, threads: int, /) -> None: ...
def copy_from(context: Handle, address: int, to: _Capsule, /) -> None: ...
def copy_to(context: Handle, address: int, source: _Capsule, /) -> None: ...
def stop_idle_threads() -> None: ...
def topk(
    context: Handle,
    x: _Capsule,
    values: _Capsule,
    indices: _Capsule,
    axis: int,
    k: int,
    largest: bool,
    sorted: bool,
    algorithm: int,
    /,
) -> None: ...
def topk_ragged(
    context: Handle,
    x: _Ragged,
    values: _Capsule,
    indices: _Capsule,
    counts: _Capsule,
    k: int,
    largest: bool,
    sorted: bool,
    /,
) -> None: ...
def kth_value(
    context: Handle, x: _Capsule, values: _Capsule, indices: _Capsule, axis: int, kth: _Capsule, /
) -> None: ...
def partition(
    context: Handle, x: _Capsule, values: _Capsule, indices: _Capsule, axis: int, kth: _Capsule, /
) -> None: ...
def sort(
    context: Handle,
    x: _Capsule,
    values: _Capsule,
    indices: _Capsule,
    axis: int,
    descending: bool,
    payload: _Capsule = None,
    /,
) -> None: ...
def scan(context: Handle, x: _Capsule, sums: _Capsule, axis: int, /) -> None: ...
def scan_ragged(context: Handle, x: _Ragged, sums: _Capsule, /) -> None: ...
def create_partitioner(
    context: Handle, rows: int, positions: bool, nodes: int, test_order: int, shares_buffer: bool, /
) -> Handle: ...
def max_nodes(partitioner: Handle, /) -> int: ...
def reserve(partitioner: Handle, max_nodes: int, /) -> None: ...
def reserve_rows(partitioner: Handle, max_rows: int, /) -> None: ...
def reset(partitioner: Handle, rows: int, base_row: int, stored: bool, /) -> None: ...
def reset_to_bag(partitioner: Handle, bag: _Capsule, base_row: int, /) -> None: ...
def draw_bag(context: Handle, bootstrap: _Bootstrap, bag: _Capsule, count: _Capsule, /) -> None: ...
def reset_to_leaves(
    partitioner: Handle, leaves: _Capsule, leaf_count: int, base_row: int, /
) -> None: ...
def split(partitioner: Handle, batch: _Batch, matrix: MatrixFields, /) -> None: ...
def split_by_flags(partitioner: Handle, batch: _Batch, flags: _Capsule, /) -> None: ...
def row_leaves(partitioner: Handle, leaves: _Capsule, /) -> None: ...
def add_leaf_values(partitioner: Handle, values: _Capsule, predictions: _Capsule, /) -> None: ...
def leaf_quantiles(
    partitioner: Handle,
    values: _Capsule,
    alpha: float,
    weights: _Capsule,
    hook: Hook,
    quantiles: _Capsule,
    /,
) -> None: ...
def node_rows(partitioner: Handle, node: int, /) -> _Span: ...
def all_rows(partitioner: Handle, /) -> _Span: ...
def positions(partitioner: Handle, /) -> _Span: ...
def copy_leaves(partitioner: Handle, leaves: _Capsule, /) -> int: ...
def count_rows(partitioner: Handle, node: int, /) -> int: ...
def create_layout(
    context: Handle,
    bin_counts: _Capsule,
    categorical: _Capsule,
    monotone: _Capsule,
    row_entries: int,
    /,
) -> Handle: ...
def layout_sizes(layout: Handle, /) -> tuple[int, int]: ...
def first_entry(layout: Handle, feature: int, /) -> int: ...
def count_exponents(partitioner: Handle, pairs: GradientFields, counts: _Capsule, /) -> None: ...
def choose_scale(
    context: Handle,
    counts: _Capsule,
    outputs: int,
    scale: _Capsule,
    shifts: tuple[int, ...] | None,
    /,
) -> None: ...
def build_histograms(
    built: _Histograms, partitioner: Handle, matrix: MatrixFields, pairs: GradientFields, /
) -> None: ...
def subtract_histograms(
    siblings: _Histograms, parents: _Capsule, parent_indices: _Capsule, children: _Capsule, /
) -> None: ...
def rank_splits(
    ranked: _Histograms,
    rules: _Rules,
    min_samples_leaf: int,
    best_of_each_feature: bool,
    negative_hessians: bool,
    feature_mask: _Capsule,
    intervals: _Capsule,
    candidates: _Capsule,
    set_words: _Capsule,
    child_sums: _Capsule,
    child_weights: _Capsule,
    /,
) -> None: ...
def sum_splits(
    summed: _Histograms, left: _Capsule, right: _Capsule, is_candidate: _Capsule, /
) -> None: ...
def rank_gains(
    layout: Handle,
    gains: _Capsule,
    nodes: _Capsule,
    candidates: _Capsule,
    set_words: _Capsule,
    table_indices: _Capsule,
    /,
) -> None: ...
def rank_across_nodes(context: Handle, candidates: _Capsule, k: int, best: _Capsule, /) -> None: ...
def make_splits(
    context: Handle, winners: _Capsule, node_count: _Capsule, max_nodes: int, splits: _Capsule, /
) -> None: ...
def create_grower(
    layout: Handle,
    max_rows: int,
    rules: _Rules,
    leafwise: bool,
    eta: float,
    max_depth: int,
    max_leaves: int,
    histogram_bytes: int,
    hook: Hook,
    may_wait: bool,
    max_trees: int,
    lends_partition: bool,
    leaves: tuple[int, int, bool, float],  # outputs, min_samples_leaf, counts_rows, negligible_gain
    features: tuple[float, float, _Capsule, _Capsule],  # by level, by node, the groups as CSR
    /,
) -> Handle: ...
def grower_waits(grower: Handle, /) -> bool: ...
def grower_partitioner(grower: Handle, tree: int, /) -> Handle: ...
def grow_trees(
    grower: Handle,
    matrix: MatrixFields,
    columns: MatrixFields | None,
    sets: tuple[_TrainingSet, ...],
    /,
) -> list[GrownTree]: ...
def apply_tree(
    context: Handle, tree: _Tree, matrix: MatrixFields, predictions: _Capsule, leaves: _Capsule, /
) -> None: ...
def check_sparse(context: Handle, matrix: MatrixFields, /) -> None: ...
def find_cuts(
    context: Handle,
    values: MatrixFields | _Capsule,
    max_bins: _Capsule,
    categorical: _Capsule,
    monotone: _Capsule,
    weights: _Capsule,
    missing: float,
    hook: Hook,
    /,
) -> tuple[bytes, bytes, bytes, int]: ...
def create_cuts(
    context: Handle,
    bin_counts: _Capsule,
    categorical: _Capsule,
    monotone: _Capsule,
    values: _Capsule,
    has_missing: _Capsule,
    missing: float,
    /,
) -> Handle: ...
def create_bins(
    cuts: Handle, rows: int, column_major: bool, all_may_be_missing: bool, /
) -> Handle: ...
def create_sparse_bins(
    cuts: Handle, values: MatrixFields, all_may_be_missing: bool, /
) -> Handle: ...
def describe_sparse_bins(bins: Handle, /) -> tuple[str, int, int, int, int, int]: ...
def describe_bins(bins: Handle, /) -> tuple[str, int, int, int, int]: ...
def encode_bins(bins: Handle, values: _Capsule, first_row: int, /) -> None: ...
def create_forest(
    context: Handle, features: int, outputs: int, tests_floats: bool, /
) -> Handle: ...
def append_tree(forest: Handle, tree: _Tree, options: _Append, /) -> None: ...
def append_splits(forest: Handle, batch: _Batch, values: _Capsule, options: _Append, /) -> None: ...
def reserve_forest(
    forest: Handle, trees: int, nodes: int, set_words: int, values: int, /
) -> None: ...
def set_leaf_values(forest: Handle, tree: int, values: _Capsule, /) -> None: ...
def predict(
    forest: Handle,
    rows: MatrixFields | _Capsule,
    first_tree: int,
    tree_count: int,
    missing: float,
    predictions: _Capsule,
    leaves: _Capsule,
    /,
) -> None: ...
def download_forest(forest: Handle, table: _Table, /) -> tuple[int, ...]: ...
def upload_forest(forest: Handle, table: _Table, tests_floats: bool, missing: float, /) -> None: ...
