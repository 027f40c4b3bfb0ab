"""Element types, pickles and the package's names."""

import builtins
import pickle

import numpy as np
import pytest

import lanefold as lf
from support import TYPES, numpy_type


@pytest.mark.parametrize("name", TYPES)
def test_an_element_type_is_a_dtype_to_numpy(name):
    theirs = numpy_type(name)
    dtype = lf.empty(1, theirs).dtype
    assert (dtype.name, str(dtype), dtype.itemsize) == (name, name, theirs.itemsize)
    assert np.zeros(3, dtype).dtype == theirs
    assert dtype == theirs == dtype == lf.DType(name) == lf.DType(theirs)
    assert eval(repr(dtype), {"lanefold": lf}) == dtype
    assert [other == dtype for other in lf.all_dtypes].count(True) == 1


@pytest.mark.parametrize("name", TYPES)
def test_what_equals_an_element_type_hashes_like_it(name):
    dtype, theirs = lf.DType(name), numpy_type(name)
    assert hash(dtype) == hash(theirs) == hash(lf.DType(name))
    for other in (name, theirs.type, float, None, "a,,", "no such type", np.dtype(">f8")):
        assert dtype != other


def test_an_element_type_shows_its_name_and_a_bad_one_is_refused():
    assert repr(lf.float32) == "lanefold.float32"
    with pytest.raises(TypeError, match="a,,"):
        lf.DType("a,,")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_types_devices_and_reports_pickle(protocol):
    def again(value):
        return pickle.loads(pickle.dumps(value, protocol))

    assert again(lf.all_dtypes) == lf.all_dtypes
    assert again(lf.devices()) == lf.devices()
    large = lf.describe(np.full(3, 2**64 - 1, np.uint64))
    pairs = lf.describe(np.array([(2**62 + 1, -3)], numpy_type("cint64")))
    failed = lf.compare([1.0, 2.0], [1.0, np.nan])
    for report in (large, pairs, failed):
        assert repr(again(report)) == repr(report)
    assert again(large).sum == 3 * (2**64 - 1)
    assert again(pairs).sum.real == 2**62 + 1
    assert not again(failed)


def test_classes_belong_to_the_package():
    classes = [member for member in vars(lf).values() if isinstance(member, type)]
    assert {each.__module__ for each in classes} == {"lanefold"}


def test_a_star_import_leaves_the_builtins_alone():
    names = {}
    exec("from lanefold import *", names)
    assert {"read", "Array", "float32", "stddev"} <= names.keys()
    assert names.keys().isdisjoint(dir(builtins))


def test_the_version_is_an_attribute():
    assert [part.isdigit() for part in lf.__version__.split(".")] == [True] * 3
    assert not hasattr(lf, "version")
