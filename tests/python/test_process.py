"""Imports, threads and forks."""

import importlib.metadata
import importlib.resources
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rowpart


def run(script):
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_the_package_is_typed_and_versioned():
    assert (importlib.resources.files("rowpart") / "py.typed").is_file()
    assert rowpart.__version__ == importlib.metadata.version("rowpart")


def test_other_frameworks_are_not_even_looked_for():
    run("""
import sys
class Watch:
    def find_spec(self, name, *_):
        assert name not in ("torch", "cupy"), name
sys.meta_path.insert(0, Watch())
import numpy, rowpart
view = rowpart.RowPartitioner(3).rows(copy=False)  # and this lives until Python ends
assert rowpart.sort(view).tolist() == [0, 1, 2]
""")


def test_a_forked_child_can_use_threads():
    run("""
import os, signal, numpy, rowpart
rowpart.set_num_threads(3)
x = numpy.random.default_rng(0).random((64, 10_000))
expected = rowpart.sort(x)
if os.fork() == 0:
    signal.alarm(30)
    os._exit(int((rowpart.sort(x) != expected).any()))
assert os.wait()[1] == 0
assert (rowpart.sort(x) == expected).all()
""")


def test_a_forked_child_refuses_what_another_thread_was_using():
    run("""
import os, signal, threading, numpy, pytest, rowpart
bins, pairs = numpy.zeros((2, 1), numpy.uint8), numpy.ones((2, 2), numpy.float32)
is_growing, has_forked = threading.Event(), threading.Event()
def reduce(*_):
    if threading.current_thread() is not threading.main_thread():
        is_growing.set()
        has_forked.wait()
idle, busy = (rowpart.Grower(rowpart.Layout([1]), 2, reduce=reduce) for _ in range(2))
threading.Thread(target=busy.grow, args=(bins, pairs)).start()
is_growing.wait()
if os.fork() == 0:
    signal.alarm(10)
    with pytest.raises(RuntimeError, match="another thread was using this object"):
        busy.grow(bins, pairs)
    os._exit(idle.grow(bins, pairs).hessian.tolist() != [2])
has_forked.set()
assert os.wait()[1] == 0
assert busy.grow(bins, pairs).hessian.tolist() == [2]
""")


def test_calls_and_forks_keep_the_reference_counts_of_constants():
    """This matters before Python 3.12, with a module that was built for a later one."""
    run("""
import os, sys, numpy, rowpart
bins, pairs = numpy.zeros((2, 1), numpy.uint8), numpy.ones((2, 2), numpy.float32)
def counts_after(rounds):
    for _ in range(rounds):
        grower = rowpart.Grower(rowpart.Layout([1]), 2)
        assert not grower.waits and len(grower.grow(bins, pairs).predict(bins)) == 2
        if os.fork() == 0:
            os._exit(0)
        os.wait()
    return numpy.array([sys.getrefcount(constant) for constant in (None, True, False)])
before = counts_after(20)
assert (counts_after(200) > before - 100).all()
""")


def test_the_thread_count_can_be_set():
    default = rowpart.get_num_threads()
    rowpart.set_num_threads(default + 1)
    with pytest.raises(ValueError, match="threads is -1"):
        rowpart.set_num_threads(-1)
    assert rowpart.get_num_threads() == default + 1
    rowpart.set_num_threads(0)
    assert rowpart.get_num_threads() == default


def test_an_existing_partitioner_takes_a_new_thread_count():
    partitioner, count = rowpart.RowPartitioner(1), rowpart.get_num_threads() + 1
    rowpart.set_num_threads(count)
    partitioner.reset()
    rowpart.set_num_threads(0)
    assert rowpart._native.count_threads(partitioner._context.handle) == count


def test_threads_may_call_at_once_and_share_a_grower(kind):
    random = np.random.default_rng(0)
    bins = kind.put(random.integers(0, 16, (20_000, 4), np.uint8))
    grower = rowpart.Grower(rowpart.Layout([16] * 4), 20_000, like=bins)
    inputs = [kind.put(random.random((20_000, 2), np.float32)) for _ in range(16)]

    def work(pairs):
        return kind.get(rowpart.sort(pairs[:, 0]) + grower.grow(bins, pairs).predict(bins))

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(work, inputs)), list(map(work, inputs)))


def test_work_releases_the_gil():
    x, is_done = np.random.default_rng(0).random(1_000_000), False
    ready, seen = threading.Lock(), []
    rowpart.sort(x[:1])  # making a context releases it too
    call = rowpart._native.sort

    def watch():
        with ready:
            seen.append(is_done)

    def sort_when_watched(*arguments):
        nonlocal is_done
        ready.release()
        for _ in range(100):  # the watcher may be slow to wake
            if not seen:
                call(*arguments)
        is_done = True

    ready.acquire()
    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    watcher.start()
    sys.setswitchinterval(1000)  # so that the watcher runs only when the GIL is given up
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rowpart._native, "sort", sort_when_watched)
            rowpart.sort(x)
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [False]
