"""Streams, graphs and memory on a GPU.

A test blocks a stream with a kernel that spins until the test releases it, or until it times out.
Work that wrongly runs on another stream then reads stale input. A call that wrongly waits returns
only after the timeout, which the test detects.
"""

import contextlib
import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart

SPIN = """
extern "C" __global__ void spin(volatile int *gate) {
  const long long start = clock64();
  while (!gate[0] && clock64() - start < 4000000000LL) {}
  gate[1] = 1;
}"""


class Streams:
    """Streams that the default one does not wait for, and that do not wait for it."""

    def __init__(self, kind, cupy):
        self.kind, self.cupy = kind, cupy
        self.made = []  # PyTorch's allocator remembers them
        self.spin = cupy.RawKernel(SPIN, "spin")
        self.spin.compile()
        self.gate = np.frombuffer(cupy.cuda.alloc_pinned_memory(8), np.int32, 2)

    def new(self):
        self.made.append(self.cupy.cuda.Stream(non_blocking=True))
        return self.made[-1]

    def use(self, stream):
        """Makes it current in the framework under test alone."""
        cuda = self.kind.module.cuda
        return cuda.stream(cuda.ExternalStream(stream.ptr)) if self.kind.is_torch else stream

    def finish(self):
        self.cupy.cuda.runtime.deviceSynchronize()

    @contextlib.contextmanager
    def hold(self, stream):
        self.finish()
        self.gate[:] = 0
        with stream:
            self.spin((1,), (1,), (np.uint64(self.gate.ctypes.data),))
        try:
            yield
            self.cupy.cuda.Stream.null.synchronize()  # lets misplaced work finish first
            assert not self.gate[1], "a call waited for the stream"
        finally:
            self.gate[0] = 1
            self.finish()


@pytest.fixture(scope="session")
def streams(gpu, cupy_gpu):
    return Streams(gpu, cupy_gpu.module)


def select(x):
    return [*rowpart.topk(x, 50), rowpart.sort(x), rowpart.argpartition(x, 9), rowpart.scan(x)]


def test_selection_is_queued_on_the_current_stream(gpu, streams):
    host = np.random.default_rng(0).integers(0, 1 << 30, (8, 50_000))
    source, x, stream = gpu.put(host), gpu.put(0 * host), streams.new()
    streams.finish()
    with streams.use(stream):
        x[...] = x
        select(x)  # loading kernels and growing memory would wait
    with streams.hold(stream), streams.use(stream):
        x[...] = source
        results = select(x)
    for found, expected in zip(results, select(host), strict=True):
        assert_array_equal(gpu.get(found), expected)


def training_data():
    random = np.random.default_rng(0)
    return random.integers(0, 16, (50_000, 4), np.uint8), random.random((50_000, 2), np.float32)


def boost(grower, bins, pairs):
    return grower.grow(bins, pairs).predict(bins)


def test_deferred_training_is_queued_on_the_current_stream(gpu, streams):
    host_bins, host_pairs = training_data()
    bins, source, pairs = map(gpu.put, (host_bins, host_pairs, 0 * host_pairs))
    layout, stream = rowpart.Layout([16] * 4), streams.new()
    grower = rowpart.Grower(layout, len(bins), like=bins)
    streams.finish()
    with streams.use(stream), rowpart.deferred_errors():
        pairs[...] = pairs
        boost(grower, bins, pairs)
    with streams.use(stream), rowpart.deferred_errors(), streams.hold(stream):
        pairs[...] = source
        predictions = boost(grower, bins, pairs)
    expected = boost(rowpart.Grower(layout, len(bins)), host_bins, host_pairs)
    assert_array_equal(gpu.get(predictions), expected)


def round_from_floats(bins, grower, forest, values, pairs):
    bins.encode(values)
    forest.append(grower.grow(bins, pairs), bins.cuts)
    forest.set_leaf_values(-1, grower.partition().leaf_quantiles(pairs[:, 1]))
    return forest.predict(values, first_tree=-1)


def learner(like):
    cuts = rowpart.Cuts([range(1, 17)] * 4)
    forest = rowpart.Forest(4, like=like)
    forest.reserve(3, 3 * 127)
    grower = rowpart.Grower(cuts.layout, 50_000, like=like, lends_partition=True)
    return rowpart.Bins.zeros(50_000, cuts, like=like), grower, forest


def test_a_deferred_round_from_floats_never_waits(gpu, streams):
    codes, host_pairs = training_data()
    host = codes.astype(np.float32)
    source, values, pairs = map(gpu.put, (host, 0 * host, host_pairs))
    parts, stream = learner(values), streams.new()
    streams.finish()
    with streams.use(stream), rowpart.deferred_errors():
        values[...] = values
        round_from_floats(*parts, values, pairs)
    with streams.use(stream), rowpart.deferred_errors(), streams.hold(stream):
        values[...] = source
        predictions = round_from_floats(*parts, values, pairs)
    assert_array_equal(gpu.get(predictions), round_from_floats(*learner(host), host, host_pairs))

    with streams.use(stream):
        parts[2].predict(values)
    with streams.use(stream), streams.hold(stream):
        parts[2].predict(values)  # the whole forest can raise no error


def test_a_captured_round_appends_a_tree_on_each_replay(torch_gpu):
    torch, (codes, host_pairs) = torch_gpu.module, training_data()
    host = codes.astype(np.float32)
    values, pairs = torch_gpu.put(host), torch_gpu.put(0 * host_pairs)
    parts, graph = learner(values), torch.cuda.CUDAGraph()
    with rowpart.deferred_errors():
        round_from_floats(*parts, values, pairs)
        with torch.cuda.graph(graph):
            result = round_from_floats(*parts, values, pairs)
        pairs.copy_(torch_gpu.put(host_pairs))
        graph.replay()
        graph.replay()
    assert_array_equal(torch_gpu.get(result), round_from_floats(*learner(host), host, host_pairs))
    assert len(parts[2]) == 3


def test_a_partitioners_work_stays_in_order_across_streams(gpu, streams):
    host, _ = training_data()
    bins, first, second = gpu.put(host), streams.new(), streams.new()
    partitioner = rowpart.RowPartitioner(len(bins), like=bins)
    root, child = rowpart.Split(0, 1, 2, 0, bin=7), rowpart.Split(1, 3, 4, 1, bin=7)
    partitioner.split(root, bins)
    partitioner.split(child, bins)
    partitioner.reset()
    with rowpart.deferred_errors(), streams.hold(first):
        with streams.use(first):
            partitioner.split(root, bins)
        with streams.use(second):
            partitioner.split(child, bins)  # a BatchError, if it overtakes its parent
    assert_array_equal(gpu.get(partitioner.rows(3)), np.flatnonzero(host[:, :2].max(1) <= 7))


def test_a_stream_may_die_before_the_next_call(cupy_gpu):
    cupy, x = cupy_gpu.module, cupy_gpu.put([2, 0, 1])
    for _ in range(20):
        with cupy.cuda.Stream():
            partitioner = rowpart.RowPartitioner(3, like=x)
            order = rowpart.argsort(x)
        assert (order.tolist(), partitioner.count(0)) == ([1, 2, 0], 3)
    rowpart.release_memory()
    assert rowpart.sort(x).tolist() == [0, 1, 2]


def test_a_round_can_be_captured_and_replayed(torch_gpu):
    torch, (host_bins, host_pairs) = torch_gpu.module, training_data()
    bins, pairs, layout = (
        torch_gpu.put(host_bins),
        torch_gpu.put(0 * host_pairs),
        rowpart.Layout([16] * 4),
    )
    grower, graph = rowpart.Grower(layout, len(bins), like=bins), torch.cuda.CUDAGraph()
    with rowpart.deferred_errors():
        rowpart.sort(boost(grower, bins, pairs))
        with torch.cuda.graph(graph):
            result = rowpart.sort(boost(grower, bins, pairs))
        pairs.copy_(torch_gpu.put(host_pairs))
        graph.replay()
    expected = boost(rowpart.Grower(layout, len(bins)), host_bins, host_pairs)
    assert_array_equal(torch_gpu.get(result), np.sort(expected))


@pytest.mark.parametrize("non_blocking", [False, True])
def test_a_handle_may_die_during_a_capture(cupy_gpu, non_blocking):
    cupy, bins = cupy_gpu.module, cupy_gpu.put(training_data()[0])
    doomed = [rowpart.RowPartitioner(len(bins), like=bins)]
    doomed.append(rowpart.Grower(rowpart.Layout([16] * 4), len(bins), like=bins))
    doomed.extend(learner(bins))
    count = cupy.zeros(1)
    count += 1
    cupy.cuda.Device().synchronize()
    gc.collect()  # other garbage, such as CuPy's modules, cannot be freed during a capture
    with cupy.cuda.Stream(non_blocking=non_blocking) as stream:
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            doomed.clear()
            gc.collect()
            count += 1
        finally:
            graph = stream.end_capture()
        graph.launch(stream)
        assert count.item() == 2


def test_inputs_are_not_copied(gpu):
    """No GPU has room for a copy of this one."""
    row = gpu.put(np.arange(1 << 16) % 1000)
    x = gpu.module.broadcast_to(row, (1 << 20, len(row)))
    assert (gpu.get(rowpart.topk(x, 1)[1]) == 999).all()


def test_scratch_memory_can_be_released(gpu, cupy_gpu):
    def free_bytes():
        return cupy_gpu.module.cuda.runtime.memGetInfo()[0]

    x = gpu.put(np.zeros(1 << 24, np.float32))
    rowpart.sort(x)
    before = free_bytes()
    rowpart.release_memory()
    assert free_bytes() >= before + 4 * len(x)
