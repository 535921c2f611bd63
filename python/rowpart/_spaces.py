"""What differs between NumPy, CuPy and PyTorch.

A `Space` is one framework on one device, such as PyTorch on GPU 1. All arrays of a call must be in
the same space, and its results are allocated there.
"""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native

CPU = -1

Array: TypeAlias = Any  # typing cannot say "the input's class, with another dtype"
Shape: TypeAlias = tuple[int, ...]


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


SameArray = TypeVar("SameArray", bound=SupportsDLPack)


def is_instance(array: object, module: str, kind: str) -> bool:
    """isinstance() without an import. If the module is not loaded, no array can be of its class."""
    return isinstance(array, getattr(sys.modules.get(module), kind, ()))


@dataclass(frozen=True)
class _ExportedVector:
    """The library's own memory, in the form that from_dlpack() takes."""

    capsule: object
    gpu: int

    def __dlpack__(self, **_: object) -> object:
        return self.capsule  # the context has just waited, so no stream has to

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0) if self.gpu == CPU else (2, self.gpu)


class Space(ABC):
    """Compare spaces with `is`. A `dtype` argument is a name, or the framework's own dtype."""

    def __init__(self, framework: str, gpu: int) -> None:
        self.module: Any = sys.modules[framework]
        self.gpu = gpu

    def __str__(self) -> str:
        return f"{self.module.__name__} on {'the CPU' if self.gpu == CPU else f'GPU {self.gpu}'}"

    @abstractmethod
    def export(self, array: Array) -> object:
        """A DLPack capsule. It syncs no streams, as our work runs on the framework's own."""

    @abstractmethod
    def base_view(self, array: Array) -> Array:
        """The same memory in the framework's own class, since a subclass can change any method.

        For example, np.matrix keeps two dimensions through reshape(-1).
        """

    def export_for_call(self, array: Array) -> object:
        """A capsule that is not kept. The caller sees to any gradient."""
        return self.export(array)

    def stream(self) -> int:
        return 0

    def current(self) -> AbstractContextManager[object]:
        """Makes this space's GPU the current one, which CuPy's operations need."""
        return nullcontext()

    def tracks_gradient(self, array: Array) -> bool:
        return False

    def mark_modified(self, array: Array) -> None:  # noqa: B027, as only PyTorch needs it
        """Tells the framework that the library writes into this array."""

    def read_only(self, array: Array) -> Array:
        """Makes writes to a new array raise. CuPy has no way to do that."""
        return array

    def dtype(self, dtype: Any) -> Any:
        return dtype

    def empty(self, shape: Shape, dtype: Any) -> Array:
        with self.current():
            return self.module.empty(shape, dtype)

    def new_output(self, shape: Shape, dtype: Any) -> tuple[Array, object]:
        """An empty array, and its capsule."""
        array = self.empty(shape, dtype)
        return array, self.export(array)

    def zeros(self, shape: Shape, dtype: Any) -> Array:
        with self.current():
            return self.module.zeros(shape, dtype)

    def copy(self, array: Array, dtype: Any) -> Array:
        """A contiguous copy."""
        with self.current():
            return array.astype(dtype, order="C")

    def upload(self, host: NDArray[Any]) -> Array:
        with self.current():
            return self.module.asarray(host)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def view(self, owner: object, address: int, length: int, dtype: str) -> Array:
        """The library's memory as a vector of integers, which keeps `owner` alive."""
        element = np.dtype(dtype).kind == "i", 8 * np.dtype(dtype).itemsize
        capsule = _native.export_vector(owner, self.gpu, address, length, *element)
        with self.current():
            return self.module.from_dlpack(_ExportedVector(capsule, self.gpu))


class _NumPy(Space):
    def export(self, array: Array) -> object:
        if is_instance(array, "numpy.ma", "MaskedArray"):
            raise BufferError("its mask would be ignored")
        return array.__dlpack__(max_version=(1, 0))

    def base_view(self, array: Array) -> Array:
        is_masked = is_instance(array, "numpy.ma", "MaskedArray")  # left for export() to refuse
        return array if is_masked else np.asarray(array)

    def read_only(self, array: Array) -> Array:
        array.flags.writeable = False
        return array

    def view(self, owner: object, address: int, length: int, dtype: str) -> Array:
        return self.read_only(super().view(owner, address, length, dtype))


class _CuPy(Space):
    def export(self, array: Array) -> object:
        if any(stride % array.itemsize for stride in array.strides):  # CuPy would round them
            raise BufferError("its strides are not whole elements")
        return array.__dlpack__(stream=-1)

    def base_view(self, array: Array) -> Array:
        return array if type(array) is self.module.ndarray else array.view(type=self.module.ndarray)

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream(self.gpu).ptr)

    def current(self) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = self.module.cuda.Device(self.gpu)
        return device

    def download(self, array: Array) -> NDArray[Any]:
        with self.current():
            return np.asarray(array.get())


class _Torch(Space):
    def __init__(self, framework: str, gpu: int) -> None:
        super().__init__(framework, gpu)
        self._device = self.module.device("cpu" if gpu == CPU else f"cuda:{gpu}")
        # Tensor.__dlpack__() refuses a tensor that is not on the current GPU.
        self._to_dlpack = self.module.utils.dlpack.to_dlpack
        # cuda.current_stream() takes longer than a small top-k, but this shortcut is not public.
        self._stream_of = getattr(self.module._C, "_cuda_getCurrentRawStream", None) or (
            lambda gpu: self.module.cuda.current_stream(gpu).cuda_stream
        )

    def export(self, array: Array) -> object:
        if self.tracks_gradient(array):
            raise BufferError("it requires grad, which this call would lose; detach() it")
        return self.export_for_call(array.detach())  # which outlives an assignment to array.data

    def export_for_call(self, array: Array) -> object:
        if array.is_neg():
            raise BufferError("its sign is not yet applied; call resolve_neg()")
        return self._to_dlpack(array.detach() if array.requires_grad else array)

    def base_view(self, array: Array) -> Array:
        base = self.module.Tensor
        # A subclass that has its own kernels may have no memory to view. export() then refuses it.
        if type(array) is base or type(array).__torch_dispatch__ is not base.__torch_dispatch__:
            return array
        return array.as_subclass(base)

    def stream(self) -> int:
        return 0 if self.gpu == CPU else int(self._stream_of(self.gpu))

    def tracks_gradient(self, array: Array) -> bool:
        return bool(array.requires_grad and self.module.is_grad_enabled())

    def mark_modified(self, array: Array) -> None:
        # So that backward() raises if it had saved the old contents.
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)

    def read_only(self, array: Array) -> Array:
        with self.module.inference_mode():  # a tensor made in this mode is read-only outside it
            return array.clone()

    def dtype(self, dtype: Any) -> Any:
        return getattr(self.module, dtype) if isinstance(dtype, str) else dtype

    def empty(self, shape: Shape, dtype: Any) -> Array:
        return self.module.empty(size=shape, dtype=self.dtype(dtype), device=self._device)

    def new_output(self, shape: Shape, dtype: Any) -> tuple[Array, object]:
        array = self.empty(shape, dtype)
        return array, self._to_dlpack(array)

    def zeros(self, shape: Shape, dtype: Any) -> Array:
        return self.module.zeros(shape, dtype=self.dtype(dtype), device=self._device)

    def copy(self, array: Array, dtype: Any) -> Array:
        return self.empty(array.shape, dtype).copy_(array)

    def upload(self, host: NDArray[Any]) -> Array:
        return self.module.from_numpy(host).to(self._device)

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())


HOST: Space = _NumPy("numpy", CPU)
_SPACES: dict[tuple[str, int], Space] = {}


def _space(kind: type[Space], framework: str, gpu: int) -> Space:
    key = framework, gpu
    return _SPACES.get(key) or _SPACES.setdefault(key, kind(framework, gpu))


def space_of(array: Array, name: str) -> Space:
    if isinstance(array, np.ndarray):
        return HOST
    if is_instance(array, "torch", "Tensor"):
        if not (array.is_cuda or array.is_cpu):
            raise TypeError(f"{name} is on {array.device}, but must be on the CPU or a CUDA GPU")
        return _space(_Torch, "torch", array.get_device())  # which is -1 on the CPU too
    if is_instance(array, "cupy", "ndarray"):
        return _space(_CuPy, "cupy", array.device.id)
    raise TypeError(
        f"{name} must be a NumPy, CuPy or PyTorch array, not {type(array).__qualname__}"
    )


def space_like(like: Array | None) -> Space:
    return HOST if like is None else space_of(like, "like")
