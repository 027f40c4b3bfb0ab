"""Random graphs of statistics and the other features, against NumPy. Their values are small whole
numbers, so every way to cut a graph into passes must give the same."""

import os

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import lanefold as lf

LENGTHS = (1, 2, 3, 3, 4, 7, 8, 20, 33, 64, 130, 517)
STATISTICS = ("sum", "max", "min", "argmax", "argmin", "any", "count_nonzero")
# A long run has this many graphs on each device, in shares that pytest can spread over processes.
GRAPHS = int(os.environ.get("LANEFOLD_TEST_GRAPHS", 0))
SHARES = 16 if GRAPHS else 1


class Graph:
    """Each value is a NumPy array and the expression for it."""

    def __init__(self, rng, device):
        self.rng, self.device = rng, device
        self.dtype = rng.choice(["float32", "float64", "int16"])
        self.shape = (10**9,)
        while np.prod(self.shape) > 100_000:
            self.shape = tuple(int(n) for n in rng.choice(LENGTHS, rng.integers(2, 4)))
        self.inputs = [self.new_input(self.shape) for _ in range(2)]
        self.inputs.append(self.new_input([n if rng.random() < 0.5 else 1 for n in self.shape]))
        self.values = list(self.inputs)

    def new_input(self, shape):
        order = self.rng.permutation(len(shape)) if self.rng.random() < 0.3 else range(len(shape))
        stored = self.rng.integers(-9, 10, [shape[axis] for axis in order]).astype(self.dtype)
        back = tuple(int(axis) for axis in np.argsort(order))
        array = lf.eval(lf.asarray(stored, device=self.device))
        return stored.transpose(back).astype(np.int64), array.transpose(back)

    def pick(self):
        return self.values[-min(int(self.rng.geometric(0.35)), len(self.values))]

    def add_statistic(self):
        want, x = self.pick()
        if want.ndim == 0:
            return
        last = (want.ndim - 1,)
        some = tuple(axis for axis in range(want.ndim) if self.rng.random() < 0.5)
        axes = some if some and self.rng.random() < 0.5 else last
        name = self.rng.choice(STATISTICS)
        if name.startswith("arg") and len(axes) > 1:
            axes = last
        options = {"axis": axes[0] if len(axes) == 1 else axes}
        options["keepdims"] = bool(self.rng.random() < 0.7)
        self.add(getattr(np, name)(want, **options), getattr(lf, name)(x, **options))

    def add_operation(self):
        (a, x), (b, y) = self.pick(), self.inputs[0] if self.rng.random() < 0.5 else self.pick()
        try:
            np.broadcast_shapes(a.shape, b.shape)
        except ValueError:
            return
        if self.rng.random() < 0.5:
            self.add(a - b, x - y)
        else:
            self.add(np.where(a > b, a, b + 1), lf.where(x > y, x, y + 1))

    def add(self, want, value):
        want = np.asarray(want, np.int64)
        if np.abs(want).max() < 10_000:
            self.values.append((want, lf.cast(value, self.dtype)))

    def grow(self):
        (self.add_statistic if self.rng.random() < 0.5 else self.add_operation)()

    def check(self, seed):
        rng = self.rng
        chosen = [self.values[-1], *(self.pick() for _ in range(rng.integers(3)))]
        targets = [lf.empty(want.shape, self.dtype, device=self.device) for want, _ in chosen]
        if chosen[0][0].shape == self.shape and rng.random() < 0.5:
            targets[0] = self.inputs[0][1]
        lf.run(*(lf.into(to, value) for to, (_, value) in zip(targets, chosen, strict=True)))
        for target, (want, _) in zip(targets, chosen, strict=True):
            np.testing.assert_array_equal(lf.read(target), want, f"seed {seed}")


class MixedGraph(Graph):
    """Each step takes a value, an axis of it and that axis's length, and gives a new value."""

    def grow(self):
        want, x = self.pick()
        if want.ndim == 0 or self.rng.random() < 0.35:
            return super().grow()
        steps = [name for name in dir(self) if name.startswith("step_")]
        axis = int(self.rng.integers(want.ndim))
        want, x = getattr(self, self.rng.choice(steps))(want, x, axis, want.shape[axis])
        if want.size <= 200_000:
            self.add(want, x)

    def integers(self, low, high, count):
        values = self.rng.integers(low, high, count)
        return values, lf.eval(lf.asarray(values, device=self.device))

    def step_dear(self, want, x, axis, length):
        """The planner stores such a value, and does not compute it twice."""
        small = lf.cast(x, "float64") / 2**14
        return want, lf.rint(lf.log(lf.exp(lf.asin(lf.sin(small)))) * 2**14)

    def step_view(self, want, x, axis, length):
        cut = slice(int(self.rng.integers(length)), None, int(self.rng.choice([1, 1, 2, -1])))
        index = (*[slice(None)] * axis, cut)
        return (want[index], x[index]) if self.rng.random() < 0.7 else (want.T, x.T)

    def step_broadcast(self, want, x, axis, length):
        first = (*[slice(None)] * axis, slice(1))
        return np.broadcast_to(want[first], want.shape), lf.broadcast_to(x[first], want.shape)

    def step_groups(self, want, x, axis, length):
        count, name = int(self.rng.choice([2, 5, 40])), self.rng.choice(["sum", "argmax"])
        labels, given = self.integers(-1, count, length)
        members = [np.flatnonzero(labels == label) for label in range(count)]

        def of(rows):
            part = want.take(rows, axis)
            if name == "sum":
                return part.sum(axis)
            return rows[part.argmax(axis)] if len(rows) else part.sum(axis) - 1

        results = np.stack([of(rows) for rows in members], axis)
        grouped = getattr(lf, name)(x, axis, by=lf.groups(given, count))
        if self.rng.random() < 0.5:
            return results, grouped
        return want - results.take(labels, axis), x - lf.take(grouped, given, axis)

    def step_windows(self, want, x, axis, length):
        width, step = int(self.rng.integers(min(length, 40))) + 1, int(self.rng.choice([1, 1, 3]))
        name = self.rng.choice(["sum", "max", "count_nonzero"])
        results = getattr(np, name)(sliding_window_view(want, width, axis), axis=-1)
        kept = range(0, results.shape[axis], step)
        return results.take(kept, axis), getattr(lf, name)(x, axis, window=width, step=step)

    def step_mask(self, want, x, axis, length):
        exact = bool(self.rng.random() < 0.3)
        total = lf.sum(x, axis, keepdims=True, mask=x > 0, exact=exact)
        return want.sum(axis, keepdims=True, where=want > 0), total

    def step_scan(self, want, x, axis, length):
        if self.rng.random() < 0.5:
            return want.cumsum(axis), lf.inclusive_scan(x, axis=axis)
        return np.maximum.accumulate(want, axis), lf.inclusive_scan(x, axis=axis, op="maximum")

    def step_order(self, want, x, axis, length):
        rising, k = np.sort(want, axis), int(self.rng.integers(length)) + 1
        return (
            (rising, lf.sort(x, axis)),
            (want.argsort(axis, kind="stable"), lf.argsort(x, axis)),
            (rising.take(range(k), axis), lf.top_k(x, k, largest=False, axis=axis)[0]),
            (rising.take((length - 1) // 2, axis), lf.quantile(x, 0.5, "lower", axis=axis)),
        )[self.rng.integers(4)]

    def step_take(self, want, x, axis, length):
        indices, given = self.integers(-length, length, self.rng.choice([length, 1, 20]))
        return want.take(indices, axis), lf.take(x, given, axis)

    def step_concat(self, want, x, axis, length):
        return np.concatenate([want, -want], axis), lf.concat([x, -x], axis)

    def step_histogram(self, want, x, axis, length):
        weighs = self.rng.random() < 0.5
        plain = np.histogram(want, 5, (-10, 10), weights=want if weighs else None)[0]
        counts = lf.histogram(x, 5, (-10, 10), weights=x if weighs else None)[0]
        return want - plain.max(), x - lf.max(counts)


def check_graphs(kind, device, share, on_cpu, more=()):
    is_slow = "Portable Computing Language" in device.description
    count = GRAPHS or (on_cpu if device.kind == "cpu" else 4 if is_slow else 100)
    for seed in [*range(count), *more][share::SHARES]:
        graph = kind(np.random.default_rng(seed), device)
        for _ in range(graph.rng.integers(2, 9)):
            graph.grow()
        graph.check(seed)


@pytest.mark.parametrize("share", range(SHARES))
def test_any_cut_gives_numpys_results(device, share):
    # These three have statistics of statistics along an axis of length 1.
    check_graphs(Graph, device, share, 3000, more=(3373, 11505, 11712))


@pytest.mark.parametrize("share", range(SHARES))
def test_any_mix_of_features_gives_numpys_results(device, share):
    check_graphs(MixedGraph, device, share, 1500)
