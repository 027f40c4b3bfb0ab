"""Random chains of views over random expressions, against NumPy.

The values are small whole numbers, so every result is exact and must be NumPy's.
"""

import math

import numpy as np
import pytest

import lanefold as lf
from support import numpy_type

TYPES = ("bool", "int16", "int64", "float16", "bfloat16", "float32", "complex64")


class Chain:
    """One value, as lanefold's expression and as NumPy's array."""

    def __init__(self, seed, device):
        self.rng, self.device = np.random.default_rng(seed), device
        self.type = numpy_type(self.pick(TYPES))
        shape = tuple(self.pick((1, 2, 3, 4, 6, 20)) for _ in range(self.rng.integers(1, 4)))
        self.ours, self.theirs = self.leaf(shape)
        self.combine()

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def leaf(self, shape):
        if self.rng.random() < 0.2:
            counts = np.arange(math.prod(shape)).reshape(shape)
            return lf.cast(lf.iota(shape) % 5, self.type), (counts % 5).astype(self.type)
        values = self.rng.integers(-3, 4, shape[::-1])
        if self.type.kind == "c":
            values = values + 1j * self.rng.integers(-3, 4, shape[::-1])
        values = np.asarray(values).astype(self.type)
        ours = lf.asarray(values, device=self.device)
        return self.pick(((ours.T, values.T), (ours.reshape(shape), values.reshape(shape))))

    def both(self, function):
        self.ours, self.theirs = function(self.ours), np.asarray(function(self.theirs))

    def combine(self):
        shape = [n if self.rng.random() < 0.7 else 1 for n in self.theirs.shape]
        ours, theirs = self.leaf(tuple(shape[self.rng.integers(2) :]))
        if self.rng.random() < 0.5:
            self.ours, self.theirs = self.ours + ours, self.theirs + theirs
        else:
            self.ours = lf.where(ours == 0, self.ours, ours)
            self.theirs = np.where(theirs == 0, self.theirs, theirs)

    def reduce(self):
        """A statistic or a scan, alone or beside its operand."""
        if self.theirs.ndim == 0 or self.theirs.size == 0:
            return
        axis = int(self.rng.integers(self.theirs.ndim))
        wide = self.theirs.astype(complex if self.type.kind == "c" else float)
        options = {"axis": axis, "keepdims": bool(self.rng.integers(2))}
        ours, theirs = self.pick(
            (
                (lf.sum(self.ours, **options), wide.sum(**options)),
                (lf.inclusive_scan(self.ours, axis=axis), wide.cumsum(axis)),
                (lf.sum(self.ours, axis=axis, keepdims=True) - self.ours, None),
            )
        )
        theirs = wide.sum(axis, keepdims=True) - wide if theirs is None else theirs
        self.ours, self.theirs = lf.cast(ours, self.type), np.asarray(theirs).astype(self.type)

    def index(self):
        def item(length):
            ends = [self.pick((None, None, 0, 1, -1, 2, -3, 50)) for _ in range(2)]
            if length and self.rng.random() < 0.2:
                return int(self.rng.integers(-length, length))
            cut = slice(*ends, self.pick((1, 1, 2, -1, -2)))
            return cut if range(length)[cut] or self.rng.random() < 0.05 else slice(None)

        key = [item(length) for length in self.theirs.shape]
        if len(key) < 5 and self.rng.random() < 0.3:
            key.insert(self.rng.integers(len(key) + 1), None)
        self.both(lambda x: x[(*key, ...)])

    def reshape(self):
        size = self.theirs.size
        first = self.pick([n for n in range(1, 41) if size % n == 0])
        shape = self.pick(((-1,), (first, -1), (-1, 1, first)))
        self.both(lambda x: x.reshape(shape))

    def transpose(self):
        order = tuple(self.rng.permutation(self.theirs.ndim).tolist())
        self.both(lambda x: x.transpose(order))

    def broadcast(self):
        if self.theirs.ndim < 5:
            shape = (2, *(3 if length == 1 else length for length in self.theirs.shape))
            self.ours = self.ours.broadcast_to(shape)
            self.theirs = np.broadcast_to(self.theirs, shape)

    def is_exact(self):
        """Whether bfloat16, the narrowest type, holds the results of one more step."""
        return np.abs(self.theirs.astype(complex)).max(initial=0) < 250


def test_random_chains_of_views_are_numpys(device):
    for seed in range(3000 if device.kind == "cpu" else 12):
        chain = Chain(seed, device)
        steps = (chain.index, chain.reshape, chain.transpose) * 2
        for _ in range(chain.rng.integers(1, 8)):
            before = chain.ours, chain.theirs
            chain.pick((*steps, chain.broadcast, chain.combine, chain.reduce, chain.reduce))()
            if not chain.is_exact():
                chain.ours, chain.theirs = before
        assert chain.ours.shape == chain.theirs.shape, seed
        got = lf.read(lf.eval(chain.ours, stream=lf.Stream(device)))
        np.testing.assert_array_equal(
            np.asarray(got).astype(complex), chain.theirs.astype(complex), f"seed {seed}"
        )


def test_an_expression_has_the_spellings_and_errors_of_an_array():
    array = lf.asarray(np.arange(6).reshape(2, 3))
    for x in (array, array + 0):
        assert [type(view) for view in (x[0], x.T, lf.reshape(x, 6))] == [type(x)] * 3
        assert (len(x), [lf.read(row).tolist() for row in x]) == (2, [[0, 1, 2], [3, 4, 5]])
        assert lf.read(lf.reshape(x.T, -1)).tolist() == [0, 3, 1, 4, 2, 5]
        with pytest.raises(IndexError, match="index 2 is outside an axis of length 2"):
            x[2]
        with pytest.raises(IndexError, match="too many indices"):
            x[0, 0, 0]
        with pytest.raises(TypeError, match="an index is an integer, a slice"):
            x[0.5]
    with pytest.raises(TypeError, match="item assignment"):
        (array + 0)[0] = 1


def test_a_view_keeps_borrowed_memory_alive_and_reads_it_late():
    values = np.arange(4.0)
    tail = (lf.asarray(values) * 2)[1:]
    values[1] = 10
    del values
    assert lf.read(tail).tolist() == [20, 4, 6]
