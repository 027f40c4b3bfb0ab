"""A name of NumPy's gives NumPy's answer, or an error that says what to write."""

import numpy as np
import pytest

import lanefold as lf
from support import assert_same


def test_round_and_remainder_are_numpys_and_cs_have_other_names(device):
    halves, whole = (lf.asarray(x, device=device) for x in ([0.5, 1.5, 2.5, -2.5], [5, -1]))
    assert lf.read(lf.round(halves)).tolist() == [0, 2, 2, -2]
    assert lf.read(lf.round_away(halves)).tolist() == [1, 2, 3, -3]
    assert_same(lf.read(lf.remainder(whole, 3)), np.array([2, 2]))
    assert lf.read(lf.ieee_remainder(whole, 3)).tolist() == [-1, -1]
    assert lf.read(lf.round(2.5)) == 2
    assert "halves to even" in lf.round.__doc__
    assert "sign of b" in lf.remainder.__doc__


@pytest.mark.parametrize("shapes", [((2, 2), (2, 2)), ((2, 2), (2,)), ((2,), (2, 2)), ((2,), ())])
def test_dot_is_not_mistaken_for_a_matrix_product(shapes):
    a, b = (np.full(shape, 3) for shape in shapes)
    with pytest.raises(ValueError, match="give axis=, or axis=None"):
        lf.dot(a, b)
    assert lf.read(lf.dot(a, b, axis=None)) == (a * b).sum()
    assert np.array_equal(lf.read(lf.dot(a, b, axis=-1)), (a * b).sum(-1))


@pytest.mark.parametrize("shapes", [((6,), (6,)), ((2, 3), (2, 3)), ((1, 6), (6,))])
def test_vdot_pairs_the_elements_in_order(shapes):
    a, b = (np.arange(6).reshape(shape) * (1 + 2j) for shape in shapes)
    assert lf.read(lf.vdot(a, b)) == np.vdot(a, b)


@pytest.mark.parametrize("shapes", [((3, 1), (1, 3)), ((3, 1), (3,)), ((2, 3), (3,))])
def test_vdot_broadcasts_only_if_it_is_given_axes(shapes):
    a, b = map(np.ones, shapes)
    with pytest.raises(ValueError, match="give axis="):
        lf.vdot(a, b)
    assert lf.read(lf.vdot(a, b, axis=None)) == (a * b).sum()


def test_a_mask_of_some_of_the_axes_is_refused():
    x, mask = np.arange(8).reshape(2, 2, 2), np.array([[True, False], [False, False]])
    with pytest.raises(ValueError, match="first or the last axes"):
        lf.copy_if(x, mask)
    assert_same(lf.read(lf.copy_if(x, mask[..., None])), x[mask].ravel())


def test_flat_indices_have_numpys_name():
    with pytest.raises(ValueError, match="flatnonzero"):
        lf.nonzero(np.eye(2))
    assert_same(lf.read(lf.flatnonzero(np.eye(2))), np.flatnonzero(np.eye(2)))


@pytest.mark.parametrize(
    "function", [lf.compare, lf.testing.assert_close, lf.Accumulator().update_comparison]
)
def test_tolerances_are_named(function):
    with pytest.raises(TypeError):
        function([1.0], [1.0], 1e-3)
