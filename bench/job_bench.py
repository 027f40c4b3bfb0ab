"""Makes each job's data, contenders and check, for jobs.py and opencl.py."""

import functools
import math
import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from job_list import ITEMSIZE, Job, Lanefold, labels_of, plain_jobs, shaped
from mixed_jobs import mixed_jobs
from timing import Call, Contender, as_tuple, checked, installed, lf, queued, time_all

MANY = ("norms of 200", "optimiser step over 200")
SAMPLED_ROWS = 2**20  # in elements
TOLERANCE = {"bfloat16": 2**-7, "float32": 1e-4, "float64": 1e-11}
PEER_TOLERANCE = 0.05
POWER_HELP = "an array has 2^POWER float32 elements: 26, and 28 on a GPU"


Entry = tuple[str, Callable[[], Contender]]


def array_bytes(device: str, power: int | None) -> int:
    return 4 << (power or (26 if device == "cpu" else 28))


@functools.cache
def jobs(size: int) -> dict[str, Job]:
    """By name, with the sweep last."""
    every = [*plain_jobs(size), *mixed_jobs(size)]
    return dict(sorted(every, key=lambda each: each[0].startswith("sweep")))


def job_names(size: int, pattern: str) -> list[str]:
    return [name for name in (*MANY, *jobs(size)) if re.search(pattern, name)]


def assignments(job: Job, arrays: list[Any], targets: list[Any]) -> list[Any]:
    results = as_tuple(job.formula(Lanefold(), *arrays))
    return [lf.into(target, result) for target, result in zip(targets, results, strict=True)]


def new_targets(job: Job, arrays: list[Any], device: str) -> list[Any]:
    results = as_tuple(job.formula(Lanefold(), *arrays))
    return [lf.empty(each.shape, each.dtype, device=device) for each in results]


class Bench:
    def __init__(self, device: str, size: int, peers: str, our_device: str = "") -> None:
        """The peers and the checks use `device`, and so does lanefold unless it has another."""
        self.device, self.size, self.peers = device, size, peers
        self.our_device = our_device or device
        self.torch = installed("torch")
        self.torch.manual_seed(0)
        self.stream = lf.Stream(self.our_device)
        self.jax: Any = installed("jax") if peers in ("compiled", "all") else None
        if self.jax:
            self.jax.config.update("jax_enable_x64", True)
        self.jitted: dict[str, Future[Any]] = {}
        self.data: dict[tuple[str, int, int, str], tuple[Any, Any]] = {}
        self.labels: tuple[Any, Any, Any] = (None, None, None)  # the latest: what, and two copies
        self.read_time, self.copy_time = self.measure_floor()

    def wait_for_ours(self, results: Any) -> None:
        self.stream.synchronize()

    def wait_for_torch(self, results: Any) -> None:
        getattr(self.torch, self.device).synchronize()

    def our_copy(self, tensor: Any) -> Any:
        """It is lanefold's alone, and so waits for no other stream."""
        return lf.eval(lf.asarray(tensor, device=self.our_device), stream=self.stream)

    def tensor_copy(self, array: Any) -> Any:
        """A copy, since an array that is shared waits for PyTorch's stream from then on."""
        return self.torch.from_dlpack(lf.asarray(lf.eval(array), device=self.device))

    def random(self, dtype: str, count: int, data: str = "", place: int = 0) -> tuple[Any, Any]:
        """A tensor, and lanefold's copy."""
        tensor = self.torch.empty(count, dtype=getattr(self.torch, dtype), device=self.device)
        tensor = tensor.random_() if "int" in dtype else tensor.normal_()
        tensor = shaped(self.torch, tensor, data, place)
        return tensor, self.our_copy(tensor)

    def inputs(self, job: Job) -> tuple[list[Any], list[Any]]:
        """Tensors and lanefold's arrays, as views of data that the jobs share."""
        both: tuple[list[Any], list[Any]] = ([], [])
        if job.types:  # such jobs have little to share
            for place, (shape, dtype) in enumerate(zip(job.shapes, job.types, strict=True)):
                tensor = self.random(dtype, math.prod(shape))[0].reshape(shape)
                if place in job.preparations:
                    tensor = job.preparations[place](tensor)
                both[0].append(tensor)
                both[1].append(self.our_copy(tensor))
            return both
        for place, shape in enumerate(job.shapes):
            count = math.prod(shape)
            key = (job.dtype, place, 2 ** (count - 1).bit_length(), job.data)
            if key not in self.data:
                self.data[key] = self.random(job.dtype, key[2], job.data, place)
            for views, flat in zip(both, self.data[key], strict=True):
                views.append(flat[:count].reshape(shape))
        if job.indexed:
            torch = self.torch
            indices = torch.randint(
                job.shapes[0][0], job.shapes[1], dtype=torch.int32, device=self.device
            )
            both[0][1], both[1][1] = indices, self.our_copy(indices)
        if job.labels:
            of = (job.shapes[1][0], *job.labels)
            if self.labels[0] != of:
                labels = labels_of(self.torch, *of, self.device)
                self.labels = (of, labels, self.our_copy(labels))
            both[0][1], both[1][1] = self.labels[1:]
        return both

    def measure_floor(self) -> tuple[float, float]:
        """The microseconds of the fastest plain read and copy of one large array."""
        (tensor,), (array,) = self.inputs(Job(sum, [(self.size // 4,)]))
        other, target = self.random("float32", self.size // 4)
        total = lf.empty((), "float32", device=self.our_device)
        run = functools.partial(lf.run, stream=self.stream)
        floors = []
        for theirs, ours in (
            (tensor.sum, lambda: run(lf.into(total, lf.sum(array)))),
            (lambda: other.copy_(tensor), lambda: run(lf.into(target, array))),
        ):
            both = {
                "PyTorch": Contender(theirs, self.wait_for_torch, callable),
                "lanefold": Contender(ours, self.wait_for_ours, callable),
            }
            for each in both.values():
                queued(each, 1)
            floors.append(min(time_all(both).values()))
        return floors[0], floors[1]

    def floor(self, read: int, written: int) -> float:
        """For so many bytes. Each byte that is written is copied, and the others are only read."""
        return (written * self.copy_time + max(read - written, 0) * self.read_time) / self.size

    def agrees(self, got: Any, want: Any, tolerance: float, has_ties: bool = False) -> bool:
        """Floats may differ by `tolerance` times their own size plus that of a typical one."""
        if got.shape != want.shape:
            return False
        if not want.is_floating_point():
            return int((got != want).sum()) <= (want.numel() * tolerance if has_ties else 0)
        size = want.abs()
        is_near = (got - want).abs() <= tolerance * (size + size.nanmean())
        return bool((is_near | (got.isnan() & want.isnan())).all())

    def checker(self, job: Job, tensors: list[Any]) -> Callable[[float, Call], bool]:
        torch = self.torch
        step = math.prod(job.shapes[0]) // SAMPLED_ROWS | 1 if job.by_rows else 1
        rows = slice((job.shapes[0][0] - 1) % step, None, step)  # they end with the last
        sample = [tensors[0][rows], *tensors[1:]]
        wide = [each.double() if each.is_floating_point() else each for each in sample]
        wanted = as_tuple((job.reference or job.formula)(torch, *wide))

        def sampled(result: Any, want: Any) -> Any:
            if result.ndim == 0:
                return torch.tensor(result.item(), dtype=want.dtype, device=self.device)
            if isinstance(result, lf.Array):
                return self.tensor_copy(result[rows])
            return torch.from_dlpack(result)[rows]

        def check(tolerance: float, call: Call) -> bool:
            pairs = [
                (sampled(x, want), want) for x, want in zip(as_tuple(call()), wanted, strict=True)
            ]
            if job.gives_indices and tolerance == PEER_TOLERANCE:
                pairs[-1] = (wide[0][pairs[-1][0]], wide[0][wanted[-1]])
            return all(self.agrees(got, want, tolerance, job.has_ties) for got, want in pairs)

        return check

    def compile_for_jax(self, names: list[str]) -> None:
        """On all cores, and before any timing."""

        def compiled(job: Job) -> Any:
            types = [
                self.jax.ShapeDtypeStruct(shape, getattr(self.jax.numpy, dtype), sharding=place)
                for shape, dtype in zip(job.shapes, job.dtypes(), strict=True)
            ]
            traced = self.jax.jit(functools.partial(job.formula, self.jax.numpy))
            return traced.lower(*types).compile()

        start = time.perf_counter()
        place = self.jax.sharding.SingleDeviceSharding(self.jax.devices(self.device)[0])
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for name in names:
                if (job := jobs(self.size)[name]).is_timed_in("jax.jit", self.device):
                    self.jitted[name] = pool.submit(compiled, job)
        print(f"Compiled JAX's kernels in {time.perf_counter() - start:.0f} s", flush=True)

    def formula_job(self, name: str) -> tuple[float, list[Entry]]:
        job, torch = jobs(self.size)[name], self.torch
        tensors, arrays = self.inputs(job)
        targets = new_targets(job, arrays, self.our_device)
        check = self.checker(job, tensors)
        check_peer = functools.partial(check, PEER_TOLERANCE)

        def ours() -> Contender:
            def call() -> Any:
                lf.run(*assignments(job, arrays, targets), stream=self.stream)
                return tuple(targets)

            tolerance = TOLERANCE.get(job.dtype, TOLERANCE["float64"])
            return Contender(call, self.wait_for_ours, functools.partial(check, tolerance))

        def numpy() -> Contender:
            given = [each.numpy() for each in tensors]
            return Contender(lambda: job.formula(np, *given), id, check_peer)

        def bottleneck() -> Contender:
            formula, module = job.in_bottleneck or job.formula, installed("bottleneck")
            given = [each.numpy() for each in tensors]
            return Contender(lambda: formula(module, *given), id, check_peer)

        def eager() -> Contender:
            formula = job.in_torch or job.formula
            return Contender(lambda: formula(torch, *tensors), self.wait_for_torch, check_peer)

        def cupy() -> Contender:
            module = installed("cupy")
            given = [module.from_dlpack(each) for each in tensors]
            return Contender(lambda: job.formula(module, *given), self.wait_for_torch, check_peer)

        def compiled() -> Contender:
            torch.compiler.reset()
            formula = job.formula
            function = torch.compile(lambda *given: formula(torch, *given), dynamic=False)
            return Contender(lambda: function(*tensors), self.wait_for_torch, check_peer)

        def jitted() -> Contender:
            function = self.jitted[name].result()
            given = [self.jax.numpy.from_dlpack(each) for each in tensors]
            return Contender(lambda: function(*given), self.jax.block_until_ready, check_peer)

        is_eager = self.peers != "none"
        has_bottleneck = bool(job.in_bottleneck and installed("bottleneck"))
        entries: list[tuple[str, Callable[[], Contender], bool]] = [
            ("NumPy", numpy, is_eager and self.device == "cpu" and "bfloat16" not in job.dtypes()),
            ("bottleneck", bottleneck, is_eager and self.device == "cpu" and has_bottleneck),
            ("PyTorch", eager, is_eager),
            (
                "CuPy",
                cupy,
                is_eager and job.has_cupy and self.device == "cuda" and bool(installed("cupy")),
            ),
            (
                "torch.compile",
                compiled,
                self.peers == "all" or (self.peers == "compiled" and job.is_headline),
            ),
            ("jax.jit", jitted, name in self.jitted),
        ]
        read = sum(each.size * ITEMSIZE[str(each.dtype)] for each in arrays)
        written = sum(each.size * ITEMSIZE[str(each.dtype)] for each in targets)
        peers = [
            (who, make) for who, make, runs in entries if runs and job.is_timed_in(who, self.device)
        ]
        return self.floor(read, written), [("lanefold", ours), *peers]

    def many_arrays(self) -> tuple[list[Any], list[Any]]:
        """200 tensors whose lengths span three decades, and lanefold's copies."""
        shares = 1000 ** np.random.default_rng(0).random(200)
        lengths = np.ceil(shares / shares.sum() * (self.size // 4))
        pairs = [self.random("float32", int(length)) for length in lengths]
        return [tensor for tensor, _ in pairs], [array for _, array in pairs]

    def norms(self) -> tuple[float, list[Entry]]:
        torch = self.torch
        tensors, arrays = self.many_arrays()
        want = torch.stack([each.double().norm() for each in tensors])
        targets = [lf.empty((), "float32", device=self.our_device) for _ in arrays]

        def check(tolerance: float, call: Call) -> bool:
            got = torch.tensor([each.item() for each in call()], device=self.device)
            return self.agrees(got, want, tolerance)

        def ours(call: Call) -> Contender:
            return Contender(call, self.wait_for_ours, functools.partial(check, 1e-6))

        def direct(given: list[Any]) -> Contender:
            return ours(lambda: lf.eval(*map(lf.norm_l2, given), stream=self.stream))

        def planned() -> Contender:
            plan = lf.compile(*map(lf.into, targets, map(lf.norm_l2, arrays)))
            return ours(lambda: plan.run(stream=self.stream) or targets)

        def foreach() -> Contender:
            call = functools.partial(torch._foreach_norm, tensors)
            return Contender(call, self.wait_for_torch, functools.partial(check, PEER_TOLERANCE))

        entries: list[Entry] = [
            ("lanefold", lambda: direct(arrays)),
            ("lanefold from tensors", lambda: direct(tensors)),
            ("lanefold Plan", planned),
        ]
        peers: list[Entry] = [("torch._foreach", foreach)] if self.peers != "none" else []
        return self.floor(self.size, 0), entries + peers

    def optimiser_step(self) -> tuple[float, list[Entry]]:
        """Gradient descent with momentum, in place: three arrays are read and two written."""
        torch, rate, decay = self.torch, 0.1, 0.9
        tensors, arrays = zip(*(self.many_arrays() for _ in range(3)), strict=True)
        weights, momenta, gradients = tensors

        def check(state: Any, call: Call) -> bool:
            def sample(group: list[Any]) -> Any:
                ends = [self.tensor_copy(lf.asarray(each)[-64:]) for each in group]
                return torch.cat(ends).double()

            weight, momentum, gradient = map(sample, state)
            call()
            momentum = decay * momentum + gradient
            got = torch.cat([sample(state[0]), sample(state[1])])
            return self.agrees(got, torch.cat([weight - rate * momentum, momentum]), 1e-6)

        def step(state: Any) -> Iterator[Any]:
            for weight, momentum, gradient in zip(*state, strict=True):
                moved = lf.mul(momentum, decay) + gradient
                yield lf.into(momentum, moved)
                yield lf.into(weight, lf.sub(weight, rate * moved))

        def ours(state: Any, call: Call) -> Contender:
            return Contender(call, self.wait_for_ours, functools.partial(check, state))

        def direct(state: Any) -> Contender:
            return ours(state, lambda: lf.run(*step(state), stream=self.stream))

        def planned() -> Contender:
            plan = lf.compile(*step(arrays))
            return ours(arrays, lambda: plan.run(stream=self.stream))

        def foreach() -> None:
            torch._foreach_mul_(momenta, decay)
            torch._foreach_add_(momenta, gradients)
            torch._foreach_add_(weights, momenta, alpha=-rate)

        def fused() -> None:
            plain = dict(weight_decay=0, dampening=0, nesterov=False, maximize=False)
            torch._fused_sgd_(
                weights, gradients, momenta, momentum=decay, lr=rate, is_first_step=False, **plain
            )

        def peer(call: Call) -> Contender:
            return Contender(call, self.wait_for_torch, functools.partial(check, tensors))

        entries: list[Entry] = [
            ("lanefold", lambda: direct(arrays)),
            ("lanefold from tensors", lambda: direct(tensors)),
            ("lanefold Plan", planned),
        ]
        if self.peers != "none":
            entries += [("torch._foreach", lambda: peer(foreach)), ("fused", lambda: peer(fused))]
        return self.floor(3 * self.size, 2 * self.size), entries

    def prepare(self, name: str) -> tuple[float, list[Entry]]:
        """The floor, and a function that makes each contender."""
        many = dict(zip(MANY, (self.norms, self.optimiser_step), strict=True))
        return many[name]() if name in many else self.formula_job(name)

    def run(self, name: str) -> tuple[dict[str, float], bool]:
        """The times of the floor and of those that are right, and whether lanefold's all are."""
        floor, entries = self.prepare(name)
        contenders = {}
        for who, make in entries:
            try:
                contenders[who] = checked(make())
            except Exception as error:
                report(f"{name}, {who}", error)
        passed = all(who in contenders for who, _ in entries if who.startswith("lanefold"))
        return {"floor": floor} | (time_all(contenders) if contenders else {}), passed


def report(what: str, error: Exception) -> None:
    print(f"FAILED {what}: {type(error).__name__}: {str(error)[:400]}", flush=True)
