"""A strict stand-in for a CUDA device, so that the CUDA code runs wherever the tests do. The CPU does the arithmetic.

Whether a tensor is on the GPU is a mark on its storage, which its views share. `_Calls` sees Python's calls: it
answers questions about the device, moves tensors, and runs any call that involves the GPU under `_Operators`. That
one sees torch's operators, those of a backward pass too: it enforces CUDA's rules, and marks and counts new memory.
`_Graph` records operators with the addresses of their tensors, and so replays no Python, as a CUDA graph does.

docs/reference/performance.md says what it cannot show.
"""

import os
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from unittest import mock

import torch
import torch._dynamo  # Imported later, it would ask the stand-in for parts of CUDA that it lacks.
from torch import Tag, Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from fairsearch.cluster.jobs import Hardware, InProcess, Worker

aten = torch.ops.aten

_CUDA = torch.device("cuda:0")
_PROPERTIES = {
    Tensor.device.__get__: _CUDA,
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
}
_FROM_HOST_DATA = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}
_TAKE_HOST_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_ONLY_FOR_FLOATS = {aten.mm, aten.bmm, aten.addmm, aten.baddbmm, aten.mv, aten.dot, aten.matmul}


def is_on_gpu(tensor):
    return hasattr(tensor.untyped_storage(), "block")


class PretendGpu(ExitStack):
    """Inside the block, on this thread, torch has one GPU with `memory` bytes."""

    def __init__(self, memory=16 << 30):
        super().__init__()
        self.memory, self.allocated, self.peak, self.captures, self.replays = memory, 0, 0, 0, 0
        self.stream = self.default_stream = _Stream()
        self.capture = None

    def __enter__(self):
        autocast, is_autocast_enabled = torch.autocast.__init__, torch.is_autocast_enabled
        cuda = {
            "is_available": lambda: os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"),
            "device_count": lambda: 1,
            "get_arch_list": lambda: ["sm_80"],
            "get_device_capability": lambda device=None: (8, 0),
            "get_device_name": lambda device=None: "pretend GPU",
            "get_device_properties": lambda device=None: SimpleNamespace(total_memory=self.memory),
            "is_bf16_supported": lambda including_emulation=True: True,
            "memory_allocated": lambda device=None: self.allocated,
            "max_memory_allocated": lambda device=None: self.peak,
            "reset_peak_memory_stats": lambda device=None: setattr(self, "peak", self.allocated),
            "synchronize": lambda device=None: self.meet_host("synchronize"),
            "is_current_stream_capturing": lambda: self.capture is not None,
            "current_stream": lambda device=None: self.stream,
            "stream": partial(mock.patch.object, self, "stream"),
            "Stream": _Stream,
            "CUDAGraph": type("CUDAGraph", (_Graph,), {"gpu": self}),
            "_lazy_init": lambda: None,
        }

        def autocast_on_cpu(own, device_type, *arguments, **options):
            autocast(own, "cpu", *arguments, **options)

        self.enter_context(mock.patch.multiple(torch.cuda, **cuda))
        self.enter_context(mock.patch.object(torch._C, "_host_emptyCache", create=True))
        self.enter_context(mock.patch.object(torch.autocast, "__init__", autocast_on_cpu))
        self.enter_context(mock.patch.multiple(torch, is_autocast_enabled=lambda *_: is_autocast_enabled("cpu")))
        self.enter_context(_Calls(self))
        return self

    def meet_host(self, what):
        """A graph cannot wait for the host, or exchange values with it. Trying spoils the whole capture."""
        if self.capture:
            self.capture.spoilt = True
            raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing ({what})")

    def allocate(self, tensor):
        """Puts a new tensor's storage on the GPU. A graph keeps the memory that it has used until it is deleted."""
        storage, pool = tensor.untyped_storage(), self.capture and self.capture.pool
        if not hasattr(storage, "block"):
            reused = min(storage.nbytes(), pool.unused) if pool else 0
            if self.allocated + storage.nbytes() - reused > self.memory:
                raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {storage.nbytes()} bytes.")
            self.allocated += storage.nbytes() - reused
            self.peak = max(self.peak, self.allocated)
            if pool:
                pool.unused -= reused
            storage.block = _Block(weakref.ref(storage), storage.nbytes(), pool)
            weakref.finalize(storage, self.free, storage.nbytes(), pool)
        return tensor

    def free(self, size, pool=None):
        if pool and pool.is_open:
            pool.unused += size
        else:
            self.allocated -= size


class OnGpu(InProcess):
    """A pool of one worker on a GPU, real or not. A job that fails raises, where a search would go on without it."""

    device = "cuda"

    def __init__(self):
        super().__init__()
        self.worker = Worker("cuda")

    def hardware(self):
        return Hardware(1, "cuda", gpu_bytes=4 * 10**9)

    def collect(self):
        ticket, job = self.queue.popleft()
        return [(ticket, job(self.worker))]


class _Calls(TorchFunctionMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu, self.operators = gpu, _Operators(gpu)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in _PROPERTIES and is_on_gpu(args[0]):
            return _PROPERTIES[function]
        if function in (Tensor.to, Tensor.cpu, Tensor.cuda, Tensor.type_as):
            return self._move(function, *args, **kwargs)
        if function is torch._C._nn._parse_to:  # How `Module.to` reads its arguments.
            device, *rest = function(*args, **kwargs)
            return _CUDA if any(map(is_on_gpu, _tensors(args))) else device, *rest
        uses_gpu = any(map(is_on_gpu, _tensors(args[:1] if function is Tensor.__deepcopy__ else (args, kwargs))))
        if kwargs.get("device") is not None:
            uses_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs = kwargs | {"device": "cpu"} if uses_gpu else kwargs
        if not uses_gpu:
            return function(*args, **kwargs)
        if function in _FROM_HOST_DATA:
            return self._move(Tensor.cuda, function(*args, **kwargs))
        if function in (Tensor.numpy, Tensor.__array__):
            raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
        if function is Tensor.tolist:
            self.gpu.meet_host("tolist")
            return function(*args)
        if function is Tensor.__deepcopy__:
            return self.gpu.allocate(function(*args))
        with self.operators:
            return function(*args, **kwargs)

    def _move(self, function, tensor, *args, copy=False, **kwargs):
        if args and isinstance(args[0], Tensor):
            to_gpu, dtype = is_on_gpu(args[0]), args[0].dtype
        elif function is Tensor.to:
            device, dtype, _, _ = torch._C._nn._parse_to(*args, **kwargs)
            if device is not None and device.type == "meta":
                return tensor.to(*args, **kwargs)
            to_gpu = is_on_gpu(tensor) if device is None else device.type == "cuda"
        else:
            to_gpu, dtype = function is Tensor.cuda, None
        convert = partial(tensor.to, dtype or tensor.dtype)
        if to_gpu != is_on_gpu(tensor):
            self.gpu.meet_host("a copy between host and device")
            return self.gpu.allocate(convert(copy=True)) if to_gpu else convert(copy=True)
        with self.operators if to_gpu else ExitStack():
            return convert(copy=copy)


class _Operators(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Nothing is compiled here, and the wrapper would double the time.

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = _tensors((args, kwargs))
        on_host = [each for each in tensors if not is_on_gpu(each)]
        if on_host and len(on_host) == len(tensors):  # Such as a list that torch turns into an index.
            return operator(*args, **kwargs)
        self._check(operator, args, kwargs, on_host)
        if self.gpu.capture:
            self.gpu.capture.protect(_written(operator, args, kwargs))
        result = operator(*args, **kwargs)
        if not operator._schema.is_mutable:
            for each in _tensors(result):
                self.gpu.allocate(each)
        if self.gpu.capture:
            self.gpu.capture.record(operator, args, kwargs, result)
        return result

    def _check(self, operator, args, kwargs, on_host):
        family = operator.overloadpacket
        if operator.namespace == "mkldnn" or (family in _ONLY_FOR_FLOATS and not args[0].is_floating_point()):
            raise NotImplementedError(f"{operator} is not implemented on CUDA for {args[0].dtype}")
        if kwargs.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        indices = _tensors(args[1]) if family in _TAKE_HOST_INDICES and is_on_gpu(args[0]) else []
        for tensor in on_host:
            is_number = not tensor.dim() and family not in (aten.cat, aten.stack)
            if is_number and not _among(tensor, _written(operator, args, kwargs)):
                continue
            if family is not aten.copy_ and not _among(tensor, indices):
                raise RuntimeError(f"Expected all tensors to be on the same device: {operator} got cuda:0 and cpu")
            self.gpu.meet_host(operator)
        if family in _TAKE_HOST_INDICES:
            needs_values = family is aten.index and any(index.dtype == torch.bool for index in indices)
        else:
            needs_values = Tag.data_dependent_output in operator.tags or Tag.dynamic_output_shape in operator.tags
        if needs_values or family is aten._linalg_check_errors:
            self.gpu.meet_host(operator)


class _Stream:
    def wait_stream(self, other):
        """The CPU has done all the work already."""


@dataclass
class _Pool:
    unused: int = 0
    is_open: bool = True


@dataclass
class _Block:
    """GPU memory, which a graph may go on using after the tensor has been deleted."""

    storage: weakref.ref
    size: int
    pool: _Pool | None
    left_over: torch.UntypedStorage | None = None


class _Address:
    def __init__(self, tensor):
        self.block, self.dtype = tensor.untyped_storage().block, tensor.dtype
        self.layout = tensor.storage_offset(), tensor.shape, tensor.stride()

    def tensor(self):
        if (storage := self.block.storage()) is None:
            if self.block.pool is None:
                raise RuntimeError("CUDA error: the graph uses memory that has been freed since its capture")
            if self.block.left_over is None:
                self.block.left_over = torch.UntypedStorage(self.block.size)
            storage = self.block.left_over
        return torch.empty(0, dtype=self.dtype).set_(storage, *self.layout)


class _Graph:
    gpu: PretendGpu

    def __init__(self):
        self.pool, self.steps, self.before, self.spoilt = _Pool(), [], {}, False
        weakref.finalize(self, _close, self.gpu, self.pool)

    def capture_begin(self, *pool, **options):
        if self.gpu.stream is self.gpu.default_stream:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        self.gpu.capture, self.gpu.captures = self, self.gpu.captures + 1

    def protect(self, written):
        """A capture runs nothing, so what it writes is undone when it ends."""
        for storage in (each.untyped_storage() for each in written):
            if storage.block.pool is not self.pool and storage not in self.before:
                self.before[storage] = storage.clone()

    def record(self, operator, args, kwargs, result):
        def fixed(tensor):
            return _Address(tensor) if is_on_gpu(tensor) else tensor.clone()

        if not operator.is_view and Tag.inplace_view not in operator.tags:
            outputs = [] if operator._schema.is_mutable else _tensors(result)
            self.steps.append((operator, *tree_map_only(Tensor, fixed, (args, kwargs, outputs))))

    def capture_end(self):
        self.gpu.capture = None
        while self.before:
            storage, content = self.before.popitem()
            with torch._C.DisableTorchFunction():
                storage.copy_(content)
        if self.spoilt:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")

    def replay(self):
        self.gpu.replays += 1
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for operator, args, kwargs, outputs in self.steps:
                result = operator(*map(_resolved, args), **{name: _resolved(each) for name, each in kwargs.items()})
                for address, values in zip(outputs, _tensors(result), strict=False):
                    address.tensor().copy_(values)


def _close(gpu, pool):
    pool.is_open = False
    gpu.free(pool.unused)


def _resolved(value):
    if isinstance(value, list | tuple):
        return list(map(_resolved, value))
    return value.tensor() if isinstance(value, _Address) else value


def _tensors(value):
    found, rest = [], [value]
    for part in rest:
        if isinstance(part, Tensor):
            found.append(part)
        elif isinstance(part, (list, tuple, dict)):
            rest += part.values() if isinstance(part, dict) else part
    return found


def _written(operator, args, kwargs):
    parameters = operator._schema.arguments
    given = dict(zip((each.name for each in parameters), args, strict=False)) | kwargs
    return _tensors([given.get(each.name) for each in parameters if each.alias_info and each.alias_info.is_write])


def _among(tensor, others):
    return any(tensor is other for other in others)
