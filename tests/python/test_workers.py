"""Workers, here threads, that share their rows through a reduce hook."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart

LAYOUT = rowpart.Layout([16] * 3)
BINS = np.random.default_rng(0).integers(0, 16, (900, 3), np.uint8)
PAIRS = np.random.default_rng(1).random((900, 2), np.float32) - np.float32([0.5, 0])
SHARDS = [slice(0, 0), slice(0, 300), slice(300, 900)]


def run_workers(kind, work):
    """Calls work(rank, reduce) for each shard, and returns the futures."""
    barrier, offered = threading.Barrier(len(SHARDS), timeout=30), {}

    def hook_of(rank):
        def reduce(values, operation):
            offered[rank] = kind.get(values).copy()
            barrier.wait()
            values[:] = kind.put(getattr(np, operation)(list(offered.values()), 0))
            barrier.wait()

        return reduce

    with ThreadPoolExecutor(len(SHARDS)) as pool:
        return [pool.submit(work, rank, hook_of(rank)) for rank in range(len(SHARDS))]


def test_workers_grow_the_same_tree_even_after_a_fault(kind):
    def work(rank, reduce):
        bins, pairs = kind.put(BINS[SHARDS[rank]]), kind.put(PAIRS[SHARDS[rank]])
        grower = rowpart.Grower(LAYOUT, len(bins), like=bins, reduce=reduce)
        with pytest.raises(rowpart.DataError if rank == 1 else rowpart.WorkersError):
            grower.grow(bins, pairs * np.nan if rank == 1 else pairs)
        return kind.get(grower.grow(bins, pairs).value)

    expected = rowpart.Grower(LAYOUT, 900).grow(BINS, PAIRS).value
    assert len(expected) > 7
    for worker in run_workers(kind, work):
        assert_array_equal(worker.result(), expected)


def test_workers_grow_the_same_tree_of_a_random_forest(kind):
    def grow(shard, reduce=None):
        rows = range(900)[shard]
        bins, labels = kind.put(BINS[shard]), kind.put(np.int32(3 * PAIRS[shard, 1]))
        options = {"outputs": 3, "min_samples_leaf": 9, "colsample_bynode": 0.7, "reduce": reduce}
        grower = rowpart.Grower(LAYOUT, 900, like=bins, **options)
        bag = rowpart.draw_bag(900, 4, shard=rows, like=bins)
        return kind.get(grower.grow(bins, rowpart.ClassLabels(labels, 3), bag=bag, seed=4).value)

    expected = grow(slice(None))
    assert len(expected) > 7
    for worker in run_workers(kind, lambda rank, reduce: grow(SHARDS[rank], reduce)):
        assert_array_equal(worker.result(), expected)


def test_workers_find_the_same_cuts_even_after_a_fault(kind):
    def work(rank, reduce):
        values = kind.put(PAIRS[SHARDS[rank]])
        with pytest.raises(rowpart.DataError if rank == 1 else rowpart.WorkersError):
            rowpart.Cuts.find(values * np.inf if rank == 1 else values, reduce=reduce)
        return list(rowpart.Cuts.find(values, 16, weights=values[:, 1], reduce=reduce))

    expected = list(rowpart.Cuts.find(PAIRS, 16, weights=PAIRS[:, 1]))
    for worker in run_workers(kind, work):
        assert_array_equal(worker.result(), expected)


def test_workers_find_the_same_quantiles(kind):
    def quantiles(bins, pairs, reduce=None):
        options = {"like": bins, "max_depth": 2, "lends_partition": True, "reduce": reduce}
        grower = rowpart.Grower(LAYOUT, len(bins), **options)
        grower.grow(bins, pairs)
        return grower.partition().leaf_quantiles(pairs[:, 0], 0.3, reduce=reduce)

    def work(rank, reduce):
        shard = SHARDS[rank]
        return kind.get(quantiles(kind.put(BINS[shard]), kind.put(PAIRS[shard]), reduce))

    expected = quantiles(BINS, PAIRS)
    assert np.isfinite(expected).sum() == 4
    for worker in run_workers(kind, work):
        assert_array_equal(worker.result(), expected)


def test_workers_must_agree(kind):
    def work(rank, reduce):
        rowpart.Grower(LAYOUT, 1, like=kind.like, max_depth=1 + rank, reduce=reduce)

    for worker in run_workers(kind, work):
        with pytest.raises(rowpart.WorkersError, match="max_depth"):
            worker.result()


def test_a_hook_fails_with_its_own_exception(kind):
    with pytest.raises(ZeroDivisionError):
        rowpart.Grower(LAYOUT, 1, like=kind.like, reduce=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rowpart.Cuts.find(kind.put(PAIRS), reduce=lambda *_: 1 / 0)
    with pytest.raises(TypeError, match="reduce must work in place"):
        rowpart.Grower(LAYOUT, 1, like=kind.like, reduce=lambda values, _: values + 0)


def test_a_hook_cannot_use_its_own_grower():
    grower = None

    def reduce(*_):
        if grower:
            grower.grow(BINS, PAIRS)

    grower = rowpart.Grower(LAYOUT, 900, reduce=reduce)
    with pytest.raises(RuntimeError, match="a hook or signal handler cannot"):
        grower.grow(BINS, PAIRS)
