"""`load`, of files that the field's own libraries have written."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile

import ml_dtypes
import numpy as np
import pytest

import lanefold as lf
from archives import WRITERS, write_sigmf, written
from support import ML_TYPES, NUMPY_TYPES, assert_same, edge_values

pytest.importorskip("lanefold._files")
h5py = pytest.importorskip("h5py")
netcdf = pytest.importorskip("netCDF4")


def loaded(path, **options):
    return {name: np.asarray(x) for name, x in lf.load(path, **options).items()}


def assert_holds(path, arrays, **options):
    got = loaded(path, **options)
    assert got.keys() == arrays.keys()
    for name, x in arrays.items():
        assert_same(got[name], np.asarray(x).astype(np.asarray(x).dtype.newbyteorder("=")), name)


def assert_refused(path, *fragments):
    with pytest.raises(OSError, match=re.escape(str(path).partition(":")[0])) as caught:
        (opened := lf.load(path)) and dict(opened)
    message = str(caught.value)
    assert all(fragment in message for fragment in fragments), message
    assert "\n" not in message
    assert "if their dtype" not in message


@pytest.mark.parametrize("form", WRITERS)
def test_every_type_and_shape_comes_back(tmp_path, form):
    names = list(NUMPY_TYPES)
    if form == "a.nc":
        names = [name for name in names if re.fullmatch(r"u?int\d+|float(32|64)", name)]
    elif form in ("a.safetensors", "shards"):
        names = [name for name in names + ML_TYPES if name != "complex128"]
    arrays = {name: edge_values(name) for name in names}
    arrays["block/größe.weight"] = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((0, 3), np.float32)}
    path = written(tmp_path, form, arrays)
    assert_holds(path, arrays)
    assert lf.load(f"{path}:block/größe.weight").shape == (2, 3, 4)
    assert_refused(f"{path}:scalars", "no array 'scalars'", "the nearest is 'scalar'")


@pytest.mark.parametrize("form", ["stored.npz", "deflated.npz", "folder", "plain.h5", "chunked.h5"])
def test_byte_order_and_column_major_order_change_nothing(tmp_path, form):
    x = np.arange(6000.0).reshape(20, 300)
    arrays = {"big": x.astype(">i4"), "columns": np.asfortranarray(x), "pairs": x.astype(">c8")}
    assert_holds(written(tmp_path, form, arrays), arrays)


@pytest.mark.parametrize("form", [form for form in WRITERS if "." in form])
def test_a_cut_file_is_refused_and_its_name_is_not_needed(tmp_path, form):
    arrays = {"w": np.arange(3000.0)}
    whole = written(tmp_path, form, arrays).read_bytes()
    (tmp_path / "blob").write_bytes(whole)
    assert_holds(tmp_path / "blob", arrays)
    for size in (3, 20, len(whole) // 2, len(whole) - 1):
        (tmp_path / f"cut-{form}").write_bytes(whole[:size])
        assert_refused(tmp_path / f"cut-{form}", "truncated")


def test_an_archive_is_a_mapping_that_reads_when_it_is_used(tmp_path):
    path = written(tmp_path, "folder", {"a": np.arange(3), "b": np.arange(4)})
    (path / "notes.txt").write_text("no numbers")
    (path / "._a.npy").write_text("a file manager's")
    archive = lf.load(path)
    assert (list(archive), archive.skipped) == (["a", "b"], {"notes.txt": "it is not a .npy file"})
    np.save(path / "a.npy", np.arange(3) + 5)
    assert np.asarray(archive["a"]).tolist() == [5, 6, 7]
    np.save(path / "b.npy", np.arange(5))
    with pytest.raises(OSError, match="folder:b: it changed"):
        archive["b"]
    assert archive.get("notes.txt") is None
    with pytest.raises(FileNotFoundError):
        lf.load(path / "c.npy")


def test_a_file_whose_name_has_a_colon_is_itself(tmp_path):
    np.savez(tmp_path / "12:30.npz", **{"a:b": [1]})
    assert list(lf.load(tmp_path / "12:30.npz")) == ["a:b"]
    (tmp_path / "12").mkdir()
    assert lf.load(tmp_path / "12:30.npz:a:b").shape == (1,)


def test_small_files_use_zip64_too(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", p=np.zeros(1000), q=[4, 5, 6])
    assert loaded(tmp_path / "a.npz")["q"].tolist() == [4, 5, 6]


def test_a_changed_byte_of_a_npz_is_noticed(tmp_path):
    path = written(tmp_path, "stored.npz", {"w": np.full(9000, 7, np.uint8)})
    path.write_bytes(path.read_bytes().replace(b"\7" * 5000, b"\7" * 4999 + b"\10"))
    assert_refused(path, "npz:w", "CRC")


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_pickle_is_never_run(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.savez(tmp_path / "a.npz", trap=trap, text=["a"], x=[1])
    np.save(tmp_path / "a.npy", trap)
    with zipfile.ZipFile(tmp_path / "pytorch_model.bin", "w") as file:
        file.writestr("model/data.pkl", trap.dumps())
    archive = lf.load(tmp_path / "a.npz")
    assert (list(archive), list(archive.skipped)) == (["x"], ["trap", "text"])
    assert_refused(tmp_path / "a.npy", "pickle")
    assert_refused(tmp_path / "pytorch_model.bin", "PyTorch's pickle", "safetensors")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ML_TYPES)
def test_opaque_elements_need_their_type(tmp_path, name):
    x = np.array([1.5, -2], getattr(ml_dtypes, name))
    np.save(tmp_path / "a.npy", x.view(f"V{x.itemsize}"))
    np.savez(tmp_path / "a.npz", x=x.view(f"V{x.itemsize}"), y=[1])
    assert_same(np.asarray(lf.load(tmp_path / "a.npy", dtype=name)), x)
    assert_holds(tmp_path / "a.npz", {"x": x, "y": [1]}, dtype=name)
    assert_refused(tmp_path / "a.npz", "a.npz:x", name, "give their dtype")
    with pytest.raises(OSError, match="float32 has another size"):
        lf.load(tmp_path / "a.npy", dtype="float32")


def test_unwritten_chunks_hold_the_fill_value(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = file.create_dataset("x", (7,), np.int16, chunks=(3,), fillvalue=-9, compression="gzip")
        x[:2], x[6] = [4, 5], 8
        file.create_dataset("never", (2,), np.float32, fillvalue=1.5)
    assert_holds(
        tmp_path / "a.h5",
        {"never": np.float32([1.5, 1.5]), "x": np.int16([4, 5, -9, -9, -9, -9, 8])},
    )


def test_hdf5_integers_may_use_only_some_of_their_bits(tmp_path):
    half_used = h5py.h5t.STD_I32LE.copy()
    half_used.set_precision(16)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5py.h5d.create(file.id, b"x", half_used, h5py.h5s.create_simple((3,)))
        file["x"][:] = [-2048, 5, 2047]
        file.create_dataset("e", data=[7, 9], dtype=h5py.enum_dtype({"A": 7, "B": 9}, ">u2"))
    assert_holds(tmp_path / "a.h5", {"e": np.uint16([7, 9]), "x": np.int16([-2048, 5, 2047])})


def test_links_to_other_files_are_not_followed(tmp_path):
    other = written(tmp_path, "plain.h5", {"secret": np.arange(4)})
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["g/x"] = [1, 2]
        file["g/loop"] = file["g"]
        file["alias"] = h5py.SoftLink("/g/x")
        file["dangling"] = h5py.SoftLink("/nothing")
        file["outside"] = h5py.ExternalLink(str(other), "/")
        file["sneaky"] = h5py.SoftLink("/outside/secret")
        file.create_dataset("raw", (4,), np.uint8, external=[(str(other), 0, 4)])
        layout = h5py.VirtualLayout((4,), np.int64)
        layout[:] = h5py.VirtualSource(str(other), "secret", (4,))
        file.create_virtual_dataset("virtual", layout)
        file["text"] = "words"
        file["nothing at all"] = h5py.Empty("f4")
    archive = lf.load(tmp_path / "a.mat")
    statuses = {row["name"]: row["status"] for row in lf.compare(archive, archive)}
    expected = dict.fromkeys(["outside", "raw", "virtual"], "unread")
    expected |= dict.fromkeys(["alias", "g/x"], "match")
    expected |= dict.fromkeys(["dangling", "g/loop", "nothing at all", "sneaky", "text"], "skipped")
    assert statuses == expected
    assert np.asarray(archive["alias"]).tolist() == [1, 2]
    assert_refused(tmp_path / "a.mat:/outside", "a link to another file")


def test_a_group_has_each_of_its_names_within_a_limit(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["g/x"] = [1, 2]
        file["hard"] = file["g"]
        file["soft"] = h5py.SoftLink("/g")
    assert_holds(tmp_path / "a.h5", {f"{group}/x": [1, 2] for group in ("g", "hard", "soft")})
    with h5py.File(tmp_path / "b.h5", "w") as file:
        inner = file.create_group("g/end")
        for level in range(3):
            outer = file.create_group(f"level{level}")
            for i in range(400):
                outer[str(i)] = inner
            inner = outer
    assert_refused(tmp_path / "b.h5", "repeat more than 100000 names")


@pytest.mark.parametrize("form", ["stored.npz", "deflated.npz", "folder", "plain.h5", "chunked.h5"])
@pytest.mark.parametrize("align", [False, True])
def test_each_field_of_a_record_is_an_array(tmp_path, form, align):
    types = [("flag", "?"), ("label", "S3"), ("at", [("x", ">f8"), ("z", "c8")]), ("n", "i2")]
    records = np.zeros((700, 3), np.dtype(types, align=align), order="F" if align else "C")
    values = np.arange(records.size).reshape(records.shape)
    fields = {"flag": values % 3 == 0, "at.x": values / 7, "at.z": np.complex64(values * 1j)}
    fields["n"] = np.int16(values)
    records["flag"], records["at"]["x"], records["at"]["z"], records["n"] = fields.values()
    shapes = {"r": (), "one": (5, 1), "none": (slice(0),)}
    arrays = {name: np.asarray(records[index]) for name, index in shapes.items()}
    path = written(tmp_path, form, arrays)
    assert_holds(
        path, {f"{name}.{k}": x[index] for name, index in shapes.items() for k, x in fields.items()}
    )
    assert lf.load(path).skipped.keys() == {f"{name}.label" for name in shapes}
    assert lf.compare(arrays, lf.load(path)).totals["arrays"] == 12
    assert lf.compare(arrays, lf.load(path)).ok


def test_numbers_that_are_not_read_are_not_skipped(tmp_path):
    records = np.zeros(2, [("text", "S2"), ("v", "f4", 3), ("n", "i8")])
    records["n"] = [4, 5]
    np.savez(tmp_path / "a.npz", r=records)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["r"] = records
        file["narrow"] = np.zeros(2, "V2")
        file.create_dataset("ragged", (1,), h5py.vlen_dtype("i4"))
    for name, unread in (("a.npz", {"r.v"}), ("a.h5", {"r.v", "narrow", "ragged"})):
        archive = lf.load(tmp_path / name)
        assert {row["name"] for row in lf.describe(archive) if row["status"] == "unread"} == unread
        assert np.asarray(archive["r.n"]).tolist() == [4, 5]


def test_a_folder_leaves_nothing_out(tmp_path):
    x = np.arange(3.0)
    model = written(tmp_path, "shards", {"v": x, "w": x})
    written(model / "2_Dense", "a.safetensors", {"w": x + 1})
    written(model, "a.safetensors", {"unlisted": x})
    written(model / ".cache", "stored.npz", {"x": x})
    written(model / "logs", "stored.npz", {"x": x})
    (model / "tf_model.h5").write_text("the same weights")
    (model / "linked").symlink_to(written(tmp_path, "folder", {"y": x + 2}))
    (model / "loop").symlink_to("..")
    rows = {row["name"]: row["sum"] or row["status"] for row in lf.describe(lf.load(model))}
    expected = {"v": 3, "w": 3, "2_Dense/w": 6, "linked/y": 9}
    expected |= dict.fromkeys(["a.safetensors", "logs/stored.npz"], "unread")
    expected |= dict.fromkeys([".cache/", "config.json", "tf_model.h5", "loop/"], "skipped")
    assert rows == expected


def test_hdf5_names_what_it_cannot_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.zeros(99), compression="lzf")
    assert_refused(tmp_path / "a.h5", "a.h5:x", "filter 32000 'lzf'")
    with h5py.File(tmp_path / "deep.h5", "w") as file:
        file["g/" * 65 + "x"] = [1]
    assert_refused(tmp_path / "deep.h5", "nested more than 64 deep")


def test_netcdf_is_decoded_as_its_own_library_decodes_it(tmp_path):
    with netcdf.Dataset(tmp_path / "no extension", "w") as file:
        file.createDimension("time", 4)

        def variable(name, kind, stored, fill=None, **attributes):
            made = file.createVariable(name, kind, ["time"], fill_value=fill, zlib=True)
            made.setncatts(attributes)
            made.set_auto_maskandscale(False)
            made[: len(stored)] = np.array(stored, kind)

        variable("packed", "i2", [1, -99, 3], -99, scale_factor=0.1, add_offset=273.15)
        variable("single", "i2", [1, 2, 3], scale_factor=np.float32(0.1))
        variable("holes", "i4", [2**31 - 1, 0, 5, 6], 0)
        variable("missing", "f4", [1e20, 2, -1], missing_value=np.float32([1e20, -1]))
        variable("bytes", "i1", [-2, -1, 3, 4], -1, _Unsigned="true")
        variable("counts", "i2", [1, 2, 3, 4])
        variable("long", "i8", [1, 2**53, 0, 4], 0)
        file.createVariable("station", str, ["time"])[0] = "north"
    got = loaded(tmp_path / "no extension")
    types = dict.fromkeys(("packed", "holes", "long"), "float64") | {"counts": "int16"}
    with netcdf.Dataset(tmp_path / "no extension") as file:
        assert got.keys() == file.variables.keys() - {"station"}
        for name, x in got.items():
            assert x.dtype == types.get(name, "float32"), name
            np.testing.assert_array_equal(x, file[name][:].astype(float).filled(np.nan), name)
    assert np.isnan(got["packed"]).tolist() == [False, True, False, True]


def test_netcdf_variables_have_the_whole_of_an_unlimited_dimension(tmp_path):
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 2)
        file.createDimension("time", None)
        file.createVariable("time", "f8", ["time"])[:1] = 7
        file.createVariable("g/full", "f4", ["time"])[:3] = [1, 2, 3]
        file.createVariable("short", "i2", ["x", "time"], fill_value=-1)[:, :1] = [[4], [5]]
        file.createVariable("none", "f4", ["time"])
    nan = np.nan
    arrays = {"time": [7, nan, nan], "short": np.float32([[4, nan, nan], [5, nan, nan]])}
    arrays |= {"g/full": np.float32([1, 2, 3]), "none": np.float32([nan] * 3)}
    assert_holds(tmp_path / "a.nc", arrays)


def test_netcdf_never_rounds_an_integer_and_plain_hdf5_is_not_decoded(tmp_path):
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        file.createVariable("t", "i8", fill_value=0)[...] = 2**53 + 1
    assert_refused(tmp_path / "a.nc", "a.nc:t", "would round")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=[1, 2]).attrs.update({"scale_factor": 2, "_FillValue": 1})
    assert_holds(tmp_path / "a.h5", {"x": [1, 2]})
    netcdf.Dataset(tmp_path / "old.nc", "w", format="NETCDF3_CLASSIC").close()
    assert_refused(tmp_path / "old.nc", "classic NetCDF", "nccopy")


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_sigmf_archives(tmp_path, form):
    long = "n" * 80
    recordings = {
        long: ("cf32_le", np.complex64([1 + 2j])),
        "b": ("ci16_be", np.array([3, -4], ">i2")),
    }
    write_sigmf(tmp_path / "two.sigmf", recordings, form)
    assert_holds(
        tmp_path / "two.sigmf", {long: np.complex64([1 + 2j]), "b": np.complex64([3 - 4j])}
    )
    one = write_sigmf(tmp_path / "one.sigmf", {"b": recordings["b"]}, form)
    assert np.asarray(lf.load(one)).tolist() == [3 - 4j]
    one.write_bytes(one.read_bytes()[:514])
    assert_refused(one, "b.sigmf-data", "truncated")


def test_the_large_libraries_are_loaded_only_for_their_formats(tmp_path):
    program = f"""
import lanefold as lf
assert "lanefold_io" not in open("/proc/self/maps").read()
lf.load({str(written(tmp_path, "a.safetensors", {"x": np.arange(3)}))!r})["x"]
maps = open("/proc/self/maps").read()
assert "lanefold_io" in maps and "hdf5" not in maps and "Magick" not in maps
"""
    subprocess.run([sys.executable, "-c", program], check=True)
