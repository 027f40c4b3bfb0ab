"""`describe` and `compare` of many named arrays, in Python and by the command."""

import dataclasses
import json
import math
import os
import pickle
import pty
import subprocess
import sys
from collections import deque
from fractions import Fraction
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import lanefold as lf
from archives import WRITERS, write_sigmf, written
from lanefold import _blocks

TOLERANCE = {"atol": 1e-3, "rtol": 0.01}


def run(*words, **options):
    pytest.importorskip("_lanefold_command")
    program = os.path.join(os.path.dirname(lf.__file__), "lanefold")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([program, *map(str, words)], text=True, check=False, **options)


def by_command(*words):
    """The rows by name, and the totals."""
    done = run(*words, "--json")
    assert done.stderr == ""
    table = json.loads(done.stdout)
    assert done.returncode == (not table.get("ok", True))
    return {row["name"]: row for row in table["arrays"]}, table["totals"]


def refusal(*words):
    done = run(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    return done.stderr


def models(rows=40):
    """In "large", the largest error is within its tolerance, and two smaller ones are not."""
    random = np.random.default_rng(0)
    want = {
        "large": random.normal(3, 1, (rows, 1001)).astype(np.float32),
        "block/bias": random.normal(0, 1, 70),
        "steps": np.arange(6, dtype=np.int32).reshape(2, 3),
        "empty": np.zeros((0, 2), np.float32),
    }
    want["large"][0, 0], want["large"][-1, 5], want["large"][1, 7] = 900, 1, 1
    got = {name: (x * 1.001).astype(np.float32) for name, x in want.items()}
    got["large"][-1, 5], got["large"][1, 7] = 1.5, 1.25
    got["steps"] = want["steps"] + np.int32([0, 0, 2])
    return want, got


def flat(arrays):
    return np.concatenate([np.ravel(x).astype(np.float64) for x in arrays])


def compared(want, got):
    a, b = flat(want), flat(got)
    error = abs(a - b)
    relative = error / np.maximum(np.maximum(abs(a), abs(b)), 1e-300)
    return {
        "count": a.size,
        "mismatches": np.count_nonzero(error > TOLERANCE["atol"] + TOLERANCE["rtol"] * abs(a)),
        "max_error": error.max(),
        "mean_error": error.mean(),
        "rmse": math.sqrt(np.mean(error**2)),
        "max_relative_error": relative.max(),
        "mean_relative_error": relative.mean(),
        "snr_db": 10 * math.log10(np.sum(a * a) / np.sum(error**2)),
        "cosine": np.sum(a * b) / math.sqrt(np.sum(a * a) * np.sum(b * b)),
        "got_rms": math.sqrt(np.mean(b * b)),
    }


def described(arrays):
    x = flat(arrays)
    figures = {"count": x.size, "min": x.min(), "max": x.max(), "sum": x.sum(), "mean": x.mean()}
    return figures | {"stddev": x.std(), "norm_l2": math.sqrt(np.sum(x * x))}


def assert_has(row, figures):
    assert {key: row[key] for key in figures} == pytest.approx(figures, rel=1e-11)


def check_comparison(rows, totals, want, got):
    assert list(rows) == ["steps", "large", "block/bias", "empty"]
    assert [row["status"] for row in rows.values()] == ["mismatch"] * 2 + ["match"] * 2
    assert_has(totals, compared(want.values(), got.values()))
    assert (totals["ok"], totals["arrays"], totals["mismatched_arrays"]) == (False, 4, 2)
    for name in ("steps", "large", "block/bias"):
        assert_has(rows[name], compared([want[name]], [got[name]]))
    large = rows["large"]
    assert tuple(large["worst_position"]) == (len(want["large"]) - 1, 5)
    assert (large["worst_want"], large["worst_got"], large["worst_error"]) == (1, 1.5, 0.5)
    assert (large["first_mismatch"], large["max_error_index"]) == (1008, 0)
    assert large["max_ulp_error"] == 2**22
    if "q0.9" in large:
        errors = abs(flat([want["large"]]) - flat([got["large"]]))
        assert_has(large, {"q0.9": np.quantile(errors, 0.9)})


def check_description(rows, totals, arrays):
    assert rows.keys() == arrays.keys()
    assert_has(totals, described(arrays.values()))
    x = arrays["large"]
    assert_has(rows["large"], described([x]) | {"argmin": x.argmin(), "argmax": x.argmax()})
    if "q0.5" in rows["large"]:
        assert rows["large"]["q0.5"] == pytest.approx(np.median(x), rel=1e-7)


def parts(table):
    return {row["name"]: row for row in table}, table.totals


def test_two_mappings_are_compared_by_name(device):
    want, got = models()
    if device.kind != "cpu":  # it compiles a kernel for each pair of types
        want, got = ({k: x.astype(np.float32) for k, x in each.items()} for each in (want, got))
    there = {name: lf.asarray(x, device=device) for name, x in reversed(got.items())}
    levels = 0.9 if device.kind != "opencl" else None
    table = lf.compare(want, there, **TOLERANCE, quantiles=levels)
    check_comparison(*parts(table), want, got)
    assert not table.ok
    assert not table
    assert table["steps"].worst_position == table["steps"]["worst_position"] == (0, 2)


def test_a_mapping_is_described():
    want, _ = models()
    check_description(*parts(lf.describe(want, quantiles=[0.5])), want)


@pytest.mark.parametrize("form", WRITERS)
def test_the_command_compares_across_formats(tmp_path, form):
    want, got = models()
    files = written(tmp_path / "1", "a.safetensors", want), written(tmp_path / "2", form, got)
    words = "--atol 1e-3 --rtol 0.01 --quantiles 0.9".split()
    comparison = by_command("compare", *files, *words)
    description = by_command("stats", files[1], "--quantiles", 0.5)
    for rows, _ in (comparison, description) if form == "shards" else ():
        assert rows.pop("config.json")["status"] == "skipped"
    check_comparison(*comparison, want, got)
    check_description(*description, got)


@pytest.mark.parametrize("form", ["a.safetensors", "stored.npz", "folder", "plain.h5", "chunks"])
def test_arrays_of_several_blocks(tmp_path, form, monkeypatch):
    want, got = models(rows=8500 if form == "a.safetensors" else 2200)
    first = written(tmp_path / "1", "a.safetensors", want)
    if form == "chunks":
        with pytest.importorskip("h5py").File(second := tmp_path / "chunks.h5", "w") as file:
            for name, x in got.items():
                file.create_dataset(name, data=x, chunks=(1500, 70) if name == "large" else None)
    else:
        order = "F" if form == "folder" else "C"
        second = written(
            tmp_path / "2", form, {k: np.array(x, order=order) for k, x in got.items()}
        )
    words = "--atol 1e-3 --rtol 0.01 --quantiles 0.9".split()
    rows, totals = by_command("compare", first, second, *words)
    check_comparison(rows, totals, want, got)
    alone = run("compare", first, second, *words, "--json", env={"LANEFOLD_THREADS": "1"})
    assert json.loads(alone.stdout)["totals"] == totals
    check_description(*by_command("stats", second), got)
    monkeypatch.setattr(_blocks, "BLOCK_BYTES", 1 << 22)
    check_comparison(*parts(lf.compare(lf.load(first), lf.load(second), **TOLERANCE)), want, got)


def test_the_command_runs_on_each_device(tmp_path, gpu):
    want, got = ({k: x.astype(np.float32) for k, x in each.items()} for each in models())
    files = written(tmp_path, "a.safetensors", want), written(tmp_path, "stored.npz", got)
    words = "--atol 1e-3 --rtol 0.01 --device".split()
    check_comparison(*by_command("compare", *files, *words, gpu.name), want, got)


def test_what_only_one_side_has_is_a_mismatch(tmp_path):
    x = np.arange(6.0)
    opaque = np.zeros(2, "V2")
    want = {"same": x, "gone": x, "turned": x.reshape(2, 3), "text": "a", "was": x, "v": opaque}
    got = {"same": x, "new": x, "turned": x.reshape(3, 2), "text": "b", "was": "c", "v": opaque}
    statuses = {"gone": "only_in_want", "was": "only_in_want", "new": "only_in_got"}
    statuses |= {"turned": "shape_mismatch", "v": "unread", "same": "match", "text": "skipped"}
    files = written(tmp_path / "1", "stored.npz", want), written(tmp_path / "2", "folder", got)
    for rows, totals in (parts(lf.compare(want, got)), by_command("compare", *files)):
        assert [(name, row["status"]) for name, row in rows.items()] == list(statuses.items())
        assert [name for name, row in rows.items() if row["ok"]] == ["same", "text"]
        assert (totals["mismatched_arrays"], totals["skipped"], totals["count"]) == (5, 1, 6)
        assert (tuple(rows["turned"]["got_shape"]), rows["turned"]["rmse"]) == ((3, 2), None)
    assert lf.compare(want, got, include=["same", "text"]).ok
    assert (
        "MISMATCH: 5 of 6 arrays differ; 5 could not be compared" in run("compare", *files).stdout
    )


def test_names_are_chosen_renamed_and_given_tolerances(tmp_path):
    x = np.ones(3)
    want = {"a.weight": x, "a.bias": x, "b[0].bias": x, "log": x}
    got = {"module.a.gamma": x + 0.5, "module.a.bias": x + 2, "module.b[0].bias": x + 2}
    table = lf.compare(
        want,
        got,
        exclude="l?g",
        rename={"^module.": "", "gamma": "weight"},
        atol={"b[0].bias": 0, "*.bias": 2, "*": 0.5},
    )
    files = written(tmp_path / "1", "stored.npz", want), written(tmp_path / "2", "stored.npz", got)
    words = "--exclude l?g --rename ^module.= --rename gamma=weight"
    words += " --atol 0.5 --atol b[0].bias=0 --atol *.bias=2"
    for rows, _ in (parts(table), by_command("compare", *files, *words.split())):
        found = [(name, row["ok"], row["atol"]) for name, row in rows.items()]
        assert found == [("b[0].bias", False, 0), ("a.bias", True, 2), ("a.weight", True, 0.5)]
    assert list(by_command("stats", files[0], "--include", "*.bias", "--top", 1)[0]) == ["a.bias"]


def test_a_slip_never_passes_as_a_match(tmp_path):
    arrays = {"a.x": np.ones(2), "b.x": np.ones(2)}
    with pytest.raises(ValueError, match="no name matches 'x'"):
        lf.compare(arrays, arrays, include="x")
    with pytest.raises(ValueError, match=r"'a\.x' and 'b\.x' would both have the name 'b\.x'"):
        lf.compare(arrays, arrays, rename={"a": "b"})
    with pytest.raises(ValueError, match=r"both have the name 'a\.x'"):
        lf.describe({"a.x": 1, "a": {"x": 2}})
    with pytest.raises(ValueError, match="rtol: no name matches 'x'"):
        lf.compare(arrays, arrays, rtol={"x": 0, "*": 1})
    assert lf.compare(arrays, arrays, include="a.*", atol={"b.*": 1}).ok
    for text, options in (({"a": "words"}, {}), (arrays, {"exclude": "*"})):
        with pytest.raises(ValueError, match="no arrays to compare"):
            lf.compare(text, text, **options)
    assert not lf.compare({"a\0b": 1}, {"a\0b": 2}, exclude="a").ok
    with pytest.raises(TypeError, match="by pattern is only for mappings"):
        lf.compare([1], [1], atol={"*": 1})
    with pytest.raises(ValueError, match="atol is -1"):
        lf.compare({}, {}, atol={"*": -1})
    with pytest.raises(TypeError, match="include is only for mappings"):
        lf.compare([1], [1], include="x")
    with pytest.raises(TypeError, match="axis is only for one array"):
        lf.describe(arrays, axis=0)
    path = written(tmp_path, "stored.npz", arrays)
    np.save(one := tmp_path / "one.npy", np.ones(2))
    assert "no arrays to compare" in refusal("compare", path, path, "--exclude", "*")
    assert f"it holds 2 arrays; pick one, as in '{path}:a.x'" in refusal("compare", one, path)
    assert "--rtol with a pattern is for files of" in refusal("compare", one, one, "--rtol", "a=1")
    assert "--histogram takes one array" in refusal("stats", path, "--histogram")


def test_one_array_is_picked_wherever_a_file_is_taken(tmp_path):
    path = written(tmp_path, "plain.h5", {"g/x": np.arange(5.0), "y": np.arange(5.0) ** 2})
    report = json.loads(
        run("compare", f"{path}:/g/x", f"{path}:y", "--quantiles", 0.5, "--json").stdout
    )
    assert (report["max_error"], report["quantiles"]) == (12, [{"level": 0.5, "value": 2}])
    assert json.loads(run("stats", f"{path}:y", "--json").stdout)["sum"] == 30
    assert run("eval", "dot(a, b)", f"a={path}:g/x", f"b={path}:y").stdout == "100\n"
    recording = write_sigmf(tmp_path / "a.sigmf", {"r": ("ri16_le", np.int16([1, 2]))})
    assert run("eval", "x", f"x={recording}:r", "-o", tmp_path / "a.wav").returncode == 0
    assert int.from_bytes((tmp_path / "a.wav").read_bytes()[24:28], "little") == 8000


def test_dtype_opens_opaque_elements(tmp_path):
    x = np.array([1.5, -2], ml_dtypes.bfloat16)
    np.save(one := tmp_path / "a.npy", x.view("V2"))
    many = written(tmp_path, "stored.npz", {"x": x.view("V2"), "y": np.ones(2)})
    for option in ("bfloat16", f"{one}=bfloat16"):
        assert json.loads(run("stats", one, "--dtype", option, "--json").stdout)["sum"] == -0.5
    assert by_command("stats", many, "--dtype", "bfloat16")[1]["sum"] == 1.5
    assert "give their dtype" in refusal("stats", one)
    np.save(one, x)  # this header says what it holds
    for option in ("bfloat16", f"{one}=bfloat16"):
        assert json.loads(run("stats", one, "--dtype", option, "--json").stdout)["count"] == 2
    np.savez(many, x=x)
    assert by_command("stats", many, "--dtype", "bfloat16")[1]["sum"] == -0.5


def test_no_number_in_a_mapping_is_passed_over():
    holder = dataclasses.make_dataclass("Holder", ["w"])

    def state(n):
        read = {"class": holder(n), "space": SimpleNamespace(w=n), "queue": deque([n])}
        read["record"] = np.array([(n,)], [("w", "i4")])
        unread = {"huge": 2**70 + n, "signs": [2**63 + n, -1], "ratio": Fraction(n), "set": {n}}
        unread |= {"objects": np.array([n, None]), "model": type("Model", (), {"state_dict": 0})()}
        return read | unread, unread

    (want, unread), (got, _) = state(0), state(1)
    others = {"function": len, "type": np.float32, "words": np.array(["a"], object)}
    expected = dict.fromkeys(["class.w", "space.w", "queue.0", "record.w"], "mismatch")
    expected |= dict.fromkeys(unread, "unread") | dict.fromkeys(others, "skipped")
    table = lf.compare(want | others, got | others)
    assert {row["name"]: row["status"] for row in table} == expected


def test_nested_mappings_masks_and_open_files(tmp_path):
    x = np.arange(3.0)
    tree = {
        "layers": [{"w": x}, {"w": 2 * lf.asarray(x)}],
        7: (0.9, 0.99),
        "name": "net",
        "no": None,
    }
    rows, totals = parts(lf.describe(tree))
    sums = {"layers.0.w": 3, "layers.1.w": 6, "7": 0.9 + 0.99, "name": None, "no": None}
    assert ({name: row["sum"] for name, row in rows.items()}, totals["skipped"]) == (sums, 2)
    hidden = lf.compare({"x": np.ma.array(x, mask=[0, 0, 1])}, {"x": [0, 1.5, 99]}, quantiles=1)[
        "x"
    ]
    assert (hidden["count"], hidden["worst_error"], hidden["q1"]) == (2, 0.5, 0.5)
    path = written(tmp_path, "chunked.h5", {"g/x": x, "y": np.array(1)})
    with pytest.importorskip("h5py").File(path) as file:
        assert lf.compare(file, lf.load(path)).ok
    tree["self"] = tree
    with pytest.raises(ValueError, match="holds itself"):
        lf.describe(tree)


def test_a_state_dict_is_compared_with_its_file(tmp_path, torch, dlpack_device):
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
    path = written(tmp_path, "a.safetensors", {k: x.numpy() for k, x in model.state_dict().items()})
    model.to(dlpack_device.name, torch.bfloat16)
    table = lf.compare(lf.load(path), model.state_dict(), rtol=2**-8)
    assert (table.ok, len(table), table["0.bias"].got_dtype) == (True, 7, "bfloat16")
    assert 0 < table.totals.max_ulp_error <= 0.5


def test_totals_keep_integers_exact_and_huge_values_in_range():
    totals = lf.describe(
        {"a": np.uint64([2**64 - 1] * 2), "b": np.int64([-1]), "c": []}, exclude="c"
    ).totals
    assert (totals.sum, totals.max, totals.min) == (2**65 - 3, 2**64 - 1, -1)
    totals = lf.describe({"a": [1e308, 1e308], "b": [-1e308, -1e308], "c": [np.nan]}).totals
    assert (totals.sum, totals.stddev, totals.nan_count) == (0, pytest.approx(1e308), 1)
    table = lf.compare(
        {"a": [1.0], "b": [np.nan], "c": [0.0]}, {"a": [9.0], "b": [1.0], "c": [0.0]}
    )
    assert [row["name"] for row in table] == ["b", "a", "c"]
    assert (table.totals.rmse, table["c"].cosine) == (math.inf, 1)


def test_a_table_is_plain_data():
    table = pickle.loads(pickle.dumps(lf.compare(*models(), **TOLERANCE)))
    assert {type(row) for row in table} == {dict}
    assert str(table).endswith("the worst element:\n  steps at (0, 2): want 2, got 4, error 2")
    frame = pytest.importorskip("pandas").DataFrame(table)
    assert frame.set_index("name")["mismatches"]["large"] == 2


def test_names_stay_text(tmp_path):
    name = 'a\x1b[2J\n\x7f\x9b\u202e"é'
    files = [written(tmp_path / f"{i}", "a.safetensors", {name: np.array([i])}) for i in range(2)]
    shown = r'a\x1b[2J\x0a\x7f\xc2\x9b\xe2\x80\xae"é'
    assert run("compare", *files).stdout.count(shown) == 2
    assert shown in str(lf.describe(lf.load(files[0])))
    assert list(by_command("compare", *files)[0]) == [name]
    assert run("stats", files[0], "--json").stdout.strip().isprintable()
    files[0].write_bytes(files[0].read_bytes()[:-1])
    assert f"{files[0]}: array '{shown}': truncated" in refusal("compare", *files)
    odd = written(tmp_path, "folder", {os.fsdecode(b"\xff"): np.ones(1)})
    assert lf.compare(lf.load(odd), dict(lf.load(odd)))["\udcff"].ok
    assert list(by_command("stats", odd)[0]) == ["\ufffd"]


def test_a_damaged_netcdf_variable_gets_one_line(tmp_path):
    path = written(tmp_path, "a.nc", {"rain": np.arange(5.0)})
    path.write_bytes(path.read_bytes().replace(b"DIMENSION_LIST", b"DIMENSION_LOST"))
    assert f"{path}: array 'rain': truncated or damaged HDF5" in refusal("stats", path)


def test_a_terminal_gets_a_progress_bar(tmp_path):
    path = written(tmp_path, "stored.npz", {"a": np.ones(9), "b": np.ones(9)})
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as device:
        assert run("compare", path, path, stderr=device).returncode == 0
        shown = b""
        while not shown.endswith(b"\x1b[K"):
            shown += terminal.read(999)
    assert b"compare [####################....................] 50%" in shown


def test_the_package_runs_as_the_command():
    version = run("--version").stdout
    assert (
        subprocess.check_output([sys.executable, "-m", "lanefold", "--version"], text=True)
        == version
    )
