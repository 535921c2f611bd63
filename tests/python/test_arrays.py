"""What arrays are taken, and how."""

import ctypes
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart


def test_inputs_are_not_copied():
    x = np.random.default_rng(0).random((1000, 2000), np.float32)[::-1, ::2].T
    tracemalloc.start()
    rowpart.topk(x, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 12_000 <= peak < x.nbytes // 20  # the outputs show that NumPy's memory is traced


def test_inputs_are_released():
    x = np.arange(5)
    before = sys.getrefcount(x)
    rowpart.sort(x)
    with pytest.raises(ValueError, match="k is 6"):
        rowpart.topk(x, 6)
    assert sys.getrefcount(x) == before


def test_a_read_only_broadcast_is_an_input_but_no_output():
    x = np.broadcast_to(np.array([2, 0, 1], np.float32), (2, 3))
    assert rowpart.argsort(x).tolist() == [[1, 2, 0]] * 2
    with pytest.raises(ValueError, match="predictions is read-only"):
        rowpart.RowPartitioner(3).add_leaf_values([1.0], x[0])


def legacy_capsule(array):
    """An unversioned capsule, with no strides and its start given as a byte offset."""
    capsule = array.__dlpack__()
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    words = (ctypes.c_uint64 * 6).from_address(tensor)
    words[0], words[4], words[5] = words[0] - 64, 0, 64
    return capsule


def test_legacy_capsules_and_byte_offsets(monkeypatch):
    monkeypatch.setattr(rowpart._spaces.HOST, "export", legacy_capsule)
    x = np.random.default_rng(0).random((3, 4, 5))
    assert_array_equal(rowpart.sort(x, 1), np.sort(x, 1))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (rowpart.sort, [1, 2, 3]),
        (rowpart.argsort, [1, 2, 0]),
        (rowpart.scan, [3, 4, 6]),
        (lambda x, axis: rowpart.topk(x, 1, axis)[0], [3]),
        (lambda x, axis: rowpart.partition(x, 0, axis), [1, 3, 2]),
        (lambda x, axis: rowpart.argpartition(x, 0, axis), [1, 0, 2]),
        (lambda x, axis: rowpart.kth_value(x, 0, axis)[0], 1),
        (lambda x, axis: rowpart.sort_by_key(x, -x, axis)[1], [-1, -2, -3]),
    ],
)
def test_a_numpy_matrix_is_flattened(call, expected):
    assert call(np.matrix([[3, 1, 2]]), axis=None).tolist() == expected


def test_a_subclass_is_read_without_its_own_methods(kind):
    class Unhelpful(type(kind.like)):
        reshape = astype = min = max = __getitem__ = __len__ = None

    def put(values, dtype=np.int32):
        array = kind.put(np.array(values, dtype))
        return array.as_subclass(Unhelpful) if kind.is_torch else array.view(type=Unhelpful)

    assert kind.get(rowpart.sort(put([[3, 1], [2, 0]]), None)).tolist() == [0, 1, 2, 3]
    assert kind.get(rowpart.scan_ragged(put([3, 1, 2]), put([0, 2, 3]))).tolist() == [3, 4, 2]
    matrix = rowpart.Matrix.csr(put([5, 1], np.uint8), put([0, 0]), put([0, 1, 2]), 1)
    partitioner = rowpart.RowPartitioner(3, like=kind.like)
    partitioner.reset_to_bag(put([0, 1, 0]))
    partitioner.split(rowpart.Split(0, 1, 2, 0, bin=2), matrix)
    assert kind.get(partitioner.rows()).tolist() == [1, 0, 0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("axis", [0, None])
def test_a_masked_tensor_is_refused(torch_kind, axis):
    x = torch_kind.put([2.0, 1.0])
    with pytest.raises(TypeError, match="cannot use x"):
        rowpart.sort(torch_kind.module.masked.masked_tensor(x, x > 1), axis)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2], "NumPy, CuPy or PyTorch array, not list"),
        (np.zeros(2, complex), "complex128: its type is not supported"),
        (np.zeros(2, np.dtype(np.int32).newbyteorder()), "byte order"),
        (np.array(["a"]), "cannot use x, of .U1"),
        (np.zeros(2, object), "cannot use x, of object"),
        (np.zeros(2, "datetime64[s]"), "cannot use x, of datetime64"),
        (np.zeros(9, np.uint8)[1:].view(np.int32), "not aligned"),
        (np.zeros(3, "i4,i1")["f0"], "cannot use x, of int32"),
        (np.zeros((1,) * 17), "more than 16 dimensions"),
        (np.ma.array([1, 2], mask=[True, False]), "mask would be ignored"),
    ],
)
def test_unusable_arrays_are_refused(x, message):
    with pytest.raises(TypeError, match=message):
        rowpart.sort(x)


def test_flattening_does_not_hide_a_mask():
    with pytest.raises(TypeError, match="mask would be ignored"):
        rowpart.sort(np.ma.array([[1, 2]], mask=[[True, False]]), None)


def test_kinds_do_not_mix(torch_kind):
    bins = np.zeros((2, 1), np.uint8)
    with pytest.raises(TypeError, match=r"the matrix is in torch on .*runs in numpy on the CPU"):
        rowpart.RowPartitioner(2).split(rowpart.Split(0, 1, 2, 0, bin=0), torch_kind.put(bins))
    with pytest.raises(TypeError, match="payload is in numpy"):
        rowpart.sort_by_key(torch_kind.put(bins), bins)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "int64"])
@pytest.mark.parametrize("descending", [False, True])
def test_agrees_with_torch(torch_kind, dtype, descending):
    torch = torch_kind.module
    x = torch_kind.put(np.random.default_rng(0).normal(0, 99, (7, 5000))).to(getattr(torch, dtype))
    values, indices = torch.sort(x, stable=True, descending=descending)
    assert torch.equal(rowpart.sort(x, descending=descending), values)
    assert torch.equal(rowpart.argsort(x, descending=descending), indices)
    top = rowpart.topk(x, 40, largest=descending)[0]
    assert torch.equal(top, torch.topk(x, 40, largest=descending).values)
    assert torch.equal(rowpart.kth_value(x, 99)[0], torch.kthvalue(x, 100).values)


def test_agrees_with_cupy(cupy_gpu):
    cupy = cupy_gpu.module
    x = cupy_gpu.put(np.random.default_rng(0).permutation(35_000).reshape(7, -1))[:, ::-1]
    assert cupy.array_equal(rowpart.sort(x), cupy.sort(x))
    assert cupy.array_equal(rowpart.argsort(x), cupy.argsort(x))
    assert cupy.array_equal(rowpart.partition(x, 9)[:, 9], cupy.partition(x, 9)[:, 9])
    assert cupy.array_equal(rowpart.scan(x), cupy.cumsum(x, -1))


@pytest.mark.parametrize(
    ("select", "gradient"),
    [
        (lambda x: rowpart.topk(x, 2)[0], [1, 0, 2]),
        (rowpart.sort, [3, 1, 2]),
        (lambda x: rowpart.partition(x, 0), [2, 1, 3]),
        (lambda x: rowpart.kth_value(x, [1])[0], [0, 0, 1]),
        (lambda x: rowpart.sort_by_key(x.detach(), x)[1], [3, 1, 2]),
    ],
)
def test_gradients_flow_through_selected_values(torch_kind, select, gradient):
    x = torch_kind.put([3.0, 1.0, 2.0]).requires_grad_()
    values = select(x)
    values.backward(torch_kind.put([1.0, 2.0, 3.0])[: len(values)])
    assert x.grad.tolist() == gradient


def test_tensors_that_would_give_wrong_answers_are_refused(torch_kind):
    torch, x = torch_kind.module, torch_kind.put([3.0, 1.0]).requires_grad_()
    with pytest.raises(TypeError, match="requires grad"):
        rowpart.topk_ragged(x, [0, 2], 1)
    with torch.no_grad():
        assert rowpart.topk_ragged(x, [0, 2], 1)[0].tolist() == [[3.0]]
    with pytest.raises(TypeError, match="resolve_neg"):
        rowpart.sort(torch_kind.put([1j, 2j]).conj().imag)
    with pytest.raises(TypeError, match="x is on meta"):
        rowpart.sort(torch.empty(2, device="meta"))
    with pytest.raises(TypeError, match="cannot use x"):
        rowpart.sort(torch.ones(2).to_sparse())


@pytest.mark.parametrize("writer", ["partitioner", "tree", "make_splits", "split", "reset"])
def test_backward_notices_a_write_to_what_it_saved(torch_kind, writer):
    bins = torch_kind.put(np.array([[1], [0]], np.uint8))
    pairs = torch_kind.put(np.array([[1, 1], [-2, 1]], np.float32))
    layout, partitioner = rowpart.Layout([2]), rowpart.RowPartitioner(2, like=bins)
    tree = rowpart.Grower(layout, 2, like=bins).grow(bins, pairs)
    root = rowpart.build_histograms(partitioner, layout, bins, pairs, (0, 0))
    predictions, count = (torch_kind.put(np.ones(n, t)) for n, t in [(2, "float32"), (1, "int32")])
    saved, write = {
        "partitioner": (lambda: predictions, lambda: partitioner.add_leaf_values([1], predictions)),
        "tree": (lambda: predictions, lambda: tree.add_leaf_values(bins, predictions[:])),
        "make_splits": (
            lambda: count,
            lambda: rowpart.make_splits(rowpart.rank_splits(root), count, 3),
        ),
        "split": (
            lambda: partitioner.positions(copy=False)[1:],
            lambda: partitioner.split(rowpart.Split(0, 1, 2, 0, bin=0), bins),
        ),
        "reset": (lambda: partitioner.positions(copy=False), partitioner.reset),
    }[writer]
    loss = (torch_kind.put(1.0).requires_grad_() * saved()).sum()
    loss.backward(retain_graph=True)
    write()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_inference_tensor_can_be_written(torch_kind):
    with torch_kind.module.inference_mode():
        predictions = torch_kind.put(np.ones(2, np.float32)).clone()
        rowpart.RowPartitioner(2, like=predictions).add_leaf_values([2], predictions)
    assert predictions.tolist() == [3, 3]
