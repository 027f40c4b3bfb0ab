"""Random expressions over random types, shapes and strides, against NumPy."""

import math
from dataclasses import dataclass

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import lanefold as lf
from operation_references import arity
from support import NUMPY_TYPES, assert_same, edge_values, parts, random_values

# What NumPy gives to the bit. It may contract complex products, so those are left out below.
RENAMED = {"sub": "subtract", "mul": "multiply", "div": "divide", "negate": "negative"}
RENAMED |= {"lt": "less", "lte": "less_equal", "gt": "greater", "gte": "greater_equal"}
RENAMED |= {"eq": "equal", "ne": "not_equal"}
COMPARISONS = ("lt", "lte", "gt", "gte", "eq", "ne")
FOR_FLOATS = ("sqrt", "floor", "rint", "fabs")
LIKE_NUMPY = (
    *RENAMED,
    *FOR_FLOATS,
    *"add abs square minimum maximum isnan where real imag logical_and logical_not".split(),
    *"bitwise_and bitwise_or bitwise_xor bitwise_not left_shift right_shift".split(),
)
NOT_FOR_COMPLEX = ("mul", "div", "square", "abs", "minimum", "maximum", "lt", "lte", "gte", "gt")

numbers = st.one_of(
    st.booleans(),
    st.integers(0, 100),
    st.sampled_from([0.5, -2.25, 0.1, 1000.0, 1.5 - 2j]),
    st.sampled_from(NUMPY_TYPES).map(lambda name: np.dtype(name).type(3)),
)
shapes = st.one_of(
    st.lists(st.sampled_from([1, 2, 3, 5, 0, 17]), max_size=4).map(tuple),
    st.sampled_from([(1031,), (67, 33), (3, 700), (70001,)]),
)


@dataclass
class Both:
    """One value, as lanefold and NumPy have it."""

    ours: object
    theirs: object


@st.composite
def views(draw, device, shape, name):
    """A view with that shape, of memory with its axes in any order, with gaps, and backwards."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    offset = draw(st.integers(0, 3))
    outer = [shape[axis] * abs(steps[axis]) for axis in order]
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    size = offset + math.prod(outer)
    memory = random_values(name, size, rng)
    special = rng.random(size) < 0.2
    memory[special] = rng.choice(edge_values(name), special.sum())

    def view(flat):
        key = (*(slice(None, None, step) for step in steps), ...)
        return flat[offset:].reshape(outer).transpose(np.argsort(order).tolist())[key]

    base = Both(lf.copy_to(device, memory), memory)
    return Both(view(base.ours), view(base.theirs)), base


@st.composite
def inputs(draw, device, shape):
    """One to three arrays that broadcast to `shape`; the first has it."""
    found = []
    for index in range(draw(st.integers(1, 3))):
        own = shape
        if index > 0:
            own = [draw(st.sampled_from([n, n, 1])) for n in shape[draw(st.integers(0, 1)) :]]
        found.append(draw(views(device, own, draw(st.sampled_from(NUMPY_TYPES))))[0])
    return found


def draw_operands(draw, op, values):
    """Recent values are likelier, and a number may stand anywhere but everywhere."""
    recent = st.sampled_from(values[::-1])
    operands = [draw(recent | recent | numbers.map(lambda n: Both(n, n))) for _ in range(arity(op))]
    operands[draw(st.integers(0, arity(op) - 1))] = draw(recent)
    return operands


@np.errstate(all="ignore")
def numpy_step(op, operands):
    """None where NumPy refuses the operands, or where lanefold's rules are not NumPy's."""
    common = np.result_type(*operands)
    if (common.kind == "c" and op in NOT_FOR_COMPLEX) or (common.kind != "f" and op in FOR_FLOATS):
        return None
    if op in COMPARISONS and any(getattr(x, "dtype", None) in ("i8", "u8") for x in operands):
        # NumPy would round them to meet a float, and Python does not.
        operands = [np.asarray(x).astype(object) for x in operands]
    try:
        if op in ("minimum", "maximum") and np.any((operands[0] == 0) & (operands[1] == 0)):
            return None  # either zero, which a division would tell apart
        return np.array(getattr(np, RENAMED.get(op, op))(*operands))
    except TypeError:
        return None


def grow(draw, values):
    """The values, and some steps built on them."""
    values = list(values)
    for op in draw(st.lists(st.sampled_from(LIKE_NUMPY), min_size=2, max_size=10)):
        operands = draw_operands(draw, op, values)
        theirs = numpy_step(op, [x.theirs for x in operands])
        if theirs is not None:
            values.append(Both(getattr(lf, op)(*(x.ours for x in operands)), theirs))
    return values


def check(device, examples, body):
    """A GPU takes the first few examples, since it compiles each."""
    count = examples if device.kind == "cpu" else examples // 50
    settings(max_examples=count)(given(st.data())(lambda data: body(data.draw)))()


def host(array):
    return np.asarray(lf.asarray(array, device="cpu"))


def test_several_results_agree_with_numpy(device):
    def body(draw):
        results = grow(draw, draw(inputs(device, draw(shapes))))[-3:]
        stream = lf.default_stream(device)
        arrays = lf.eval(*(result.ours for result in results), 0, stream=stream)
        for array, result in zip(arrays, results, strict=False):
            assert_same(host(array), result.theirs)

    check(device, 500, body)


def test_stores_in_place_and_over_inputs_agree_with_numpy(device):
    def body(draw):
        shape = draw(shapes)
        target, base = draw(views(device, shape, draw(st.sampled_from(NUMPY_TYPES))))
        other, other_base = draw(views(device, shape, "complex128"))
        values = [*draw(inputs(device, shape)), target]
        if shape and draw(st.booleans()):
            values.append(Both(target.ours[::-1], target.theirs[::-1]))
        values = grow(draw, values)
        fits = [v for v in values if np.can_cast(v.theirs.dtype, target.theirs.dtype, "same_kind")]
        first, second = fits[-1], draw(st.sampled_from(values))

        lf.run(lf.into(target.ours, first.ours), lf.into(other.ours, second.ours))
        with np.errstate(all="ignore"):
            other.theirs[...] = second.theirs
            target.theirs[...] = first.theirs.copy()
        assert_same(host(base.ours), base.theirs)
        assert_same(host(other_base.ours), other_base.theirs)

    check(device, 300, body)


def test_fused_and_step_by_step_results_have_the_same_bits(device):
    def body(draw):
        values = [Both(x.ours, x.ours) for x in draw(inputs(device, draw(shapes)))]
        if draw(st.booleans()):
            brain = lf.cast(values[0].ours, lf.bfloat16)
            values.append(Both(brain, lf.eval(brain)))
        for op in draw(st.lists(st.sampled_from(lf.all_ops), min_size=2, max_size=8)):
            operands = draw_operands(draw, op, values)
            try:
                fused = getattr(lf, op)(*(x.ours for x in operands))
            except TypeError:
                continue
            values.append(Both(fused, lf.eval(getattr(lf, op)(*(x.theirs for x in operands)))))
        fused, stepped = host(lf.eval(values[-1].ours)), host(values[-1].theirs)
        for ours, theirs in zip(parts(fused), parts(stepped), strict=True):
            assert_same(ours, theirs)

    check(device, 300, body)
