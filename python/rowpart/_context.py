"""Which context a call runs on, and when errors in its data are raised.

The library finds bad data only when the work runs. It stores the error in the context, and skips
later work there until a wait returns the error. So each partitioner, grower, Bins and forest has
its own context, where no other object's error can stop it; only partitioners that share a buffer
share one. All other calls share one context for each Python thread, framework and device.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _native
from ._spaces import CPU, HOST, Array, Shape, Space

_threads = 0  # OpenMP's choice

_all_contexts: weakref.WeakSet[Context] = weakref.WeakSet()


def _disable_interrupted_contexts() -> None:
    """A forked child has only the thread that forked. Calls by other threads will never finish."""
    for context in _all_contexts:
        if context._lock.acquire(blocking=False):
            context._lock.release()
        else:
            context._was_interrupted = True


# A child inherits OpenMP's list of threads but not the threads, and would wait for them for ever.
os.register_at_fork(before=_native.stop_idle_threads, after_in_child=_disable_interrupted_contexts)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.contexts: dict[Space, Context] = {}
        self.unchecked: dict[Context, None] | None = None  # an ordered set, in deferred_errors()


_state = _ThreadState()


class Context:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._threads = _threads
        self.handle = _native.create_context(space.gpu, space.stream(), self._threads)
        # Keeps alive the handles made from this context. Their destructors use the context but do
        # not lock it, so remove one only inside call().
        self.children: dict[object, _native.Handle] = {}
        self._lock = threading.RLock()
        self._is_busy = False
        self._was_interrupted = False
        _all_contexts.add(self)

    @contextmanager
    def call(self, *, checks_data: bool = False) -> Iterator[_native.Handle]:
        """Locks the context, and queues work on the current stream, after its earlier work.

        `checks_data` is for work that can find bad data: the end of the block then waits for it.
        """
        with self._usable_lock():
            self._enter()
            try:
                self._is_busy = True
                yield self.handle
                if checks_data:
                    self._check_or_defer()
            finally:
                self._is_busy = False
                _native.leave_stream(self.handle)

    def run(self, work: Callable[..., None], *arguments: object) -> None:
        """work(handle, *arguments), as inside call(), without the cost of a generator."""
        with self._usable_lock():
            self._enter()
            try:
                self._is_busy = True
                work(self.handle, *arguments)
            finally:
                self._is_busy = False
                _native.leave_stream(self.handle)

    def _usable_lock(self) -> threading.RLock:
        if self._was_interrupted:
            raise RuntimeError(
                "another thread was using this object when the process forked; make a new one"
            )
        return self._lock

    def _enter(self) -> None:
        if self._is_busy:
            raise RuntimeError("a hook or signal handler cannot use an object in mid-call")
        if self._threads != _threads:
            self._threads = _threads
            _native.set_threads(self.handle, self._threads)
        _native.enter_stream(self.handle, self.space.stream())

    def _check_or_defer(self) -> None:
        if _state.unchecked is None:
            _native.wait_for_work(self.handle)
        else:
            _state.unchecked[self] = None

    def child_for(
        self, owner: object, create: Callable[[Context], _native.Handle]
    ) -> _native.Handle:
        """This context's own handle for `owner`, made on first use. Call this inside call()."""
        key = weakref.ref(owner)
        if key not in self.children:
            for other in list(self.children):
                if isinstance(other, weakref.ref) and other() is None:
                    del self.children[other]
            self.children[key] = create(self)
        return self.children[key]

    def copy_out(self, address: int, shape: Shape, dtype: str) -> Array:
        """A copy of the library's own memory. Call this inside call()."""
        array = self.space.empty(shape, dtype)
        _native.copy_from(self.handle, address, self.space.export(array))
        return array

    def wait(self) -> None:
        with self.call() as handle:
            _native.wait_for_work(handle)


def thread_context(space: Space) -> Context:
    context = _state.contexts.get(space)
    if context is None:
        context = _state.contexts[space] = Context(space)
    return context


def errors_are_deferred() -> bool:
    return _state.unchecked is not None


@contextmanager
def deferred_errors() -> Iterator[None]:
    """Lets this thread's calls queue their work without waiting to see whether it fails.

    The end of the outermost block waits, and raises the first error. A call that has to wait, such
    as RowPartitioner.rows(), may raise it sooner. Results computed after an error are invalid.
    """
    if errors_are_deferred():
        yield
        return
    unchecked: dict[Context, None] = {}
    _state.unchecked = unchecked
    failures: list[Exception] = []
    try:
        yield
    finally:
        _state.unchecked = None
        for context in unchecked:  # all of them, so that no error is left to stop a later call
            try:
                context.wait()
            except (ValueError, RuntimeError) as failure:
                failures.append(failure)
        if failures:
            raise failures[0]


def release_memory() -> None:
    """Frees the scratch memory that this thread's calls have allocated. Waits.

    CUDA graphs that captured those calls must not be replayed afterwards.
    """
    _state.contexts.clear()


def set_num_threads(count: int) -> None:
    """Sets the CPU threads of all later calls, on existing objects too; 0 is OpenMP's choice."""
    global _threads
    _native.create_context(CPU, 0, count)  # refuses a bad count
    _threads = count


def get_num_threads() -> int:
    """The number of threads that CPU work uses."""
    with thread_context(HOST).call() as context:
        return _native.count_threads(context)
