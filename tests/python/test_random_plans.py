"""Random graphs of statistics along axes, against NumPy. Their values are small whole numbers, so
every way to cut a graph into passes must give the same."""

import os

import numpy as np
import pytest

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


@pytest.mark.parametrize("share", range(SHARES))
def test_any_cut_gives_numpys_results(device, share):
    is_slow = "Portable Computing Language" in device.description
    count = GRAPHS or (3000 if device.kind == "cpu" else 4 if is_slow else 100)
    # These three have statistics of statistics along an axis of length 1.
    for seed in [*range(count), 3373, 11505, 11712][share::SHARES]:
        rng = np.random.default_rng(seed)
        graph = Graph(rng, device)
        for _ in range(rng.integers(2, 9)):
            (graph.add_statistic if rng.random() < 0.5 else graph.add_operation)()
        chosen = [graph.values[-1], *(graph.pick() for _ in range(rng.integers(3)))]
        targets = [lf.empty(want.shape, graph.dtype, device=device) for want, _ in chosen]
        if chosen[0][0].shape == graph.shape and rng.random() < 0.5:
            targets[0] = graph.inputs[0][1]
        lf.run(*(lf.into(to, value) for to, (_, value) in zip(targets, chosen, strict=True)))
        for target, (want, _) in zip(targets, chosen, strict=True):
            np.testing.assert_array_equal(lf.read(target), want, f"seed {seed}")
