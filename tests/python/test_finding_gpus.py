"""Which GPUs are listed, and with which NVRTC, on machines that mocks stand in for.

The mocks claim to be of CUDA 39 to 41, so that no real library on this machine is preferred.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER_HEADER = Path(__file__).parents[2] / "src/backends/cuda/driver.hpp"
DRIVER = {
    "cuInit": "() { return 0; }",
    "cuDriverGetVersion": "(int* to) { *to = 40020; return 0; }",
    "cuDeviceGetCount": "(int* to) { *to = sizeof gpus / sizeof *gpus; return 0; }",
    "cuDeviceGet": "(int* to, int index) { *to = index; return 0; }",
    "cuDeviceTotalMem_v2": "(long* to) { *to = 1 << 30; return 0; }",
    "cuDeviceGetName": "(char* to) { *to = 'M'; return 0; }",
    "cuDeviceGetAttribute": "(int* to, int what, int gpu) "
    "{ *to = what == 75 ? gpus[gpu] / 10 : what == 76 ? gpus[gpu] % 10 "
    ": what == 87 && gpus[gpu] == 86 ? 64 : 1; return 0; }",
}
UNUSED = "CreateProgram CompileProgram DestroyProgram GetProgramLogSize GetProgramLog GetCUBINSize"
UNUSED += " GetCUBIN GetPTXSize GetPTX"
LIST = """
import json, lanefold as lf
(cuda,) = (each for each in lf.backends() if each.kind == "cuda")
print(json.dumps([{d.name: d.description.split(", ")[-1] for d in cuda.devices}, cuda.problem]))
"""


def library(file, gpus, functions):
    file.parent.mkdir(parents=True, exist_ok=True)
    source = f"#include <string.h>\nstatic const int gpus[] = {{{', '.join(map(str, gpus))}}};"
    source += "".join(f"int {name}{body}" for name, body in functions.items())
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", file]
    subprocess.run(command, input=source, text=True, check=True)


def nvrtc(folder, major, minor, gpus):
    functions = {f"nvrtc{name}": "() { return 1; }" for name in UNUSED.split()} | {
        "nvrtcVersion": f"(int* a, int* b) {{ *a = {major}; *b = {minor}; return 0; }}",
        "nvrtcGetNumSupportedArchs": f"(int* to) {{ *to = {len(gpus)}; return 0; }}",
        "nvrtcGetSupportedArchs": "(int* to) { return !memcpy(to, gpus, sizeof gpus); }",
    }
    library(folder / f"libnvrtc.so.{major}", gpus, functions)


@pytest.fixture
def listing(tmp_path):
    """Gives each usable GPU's NVRTC, and the problem, for GPUs of these compute capabilities."""
    if not DRIVER_HEADER.exists():
        pytest.skip("the library's sources are not here")

    def run(gpus, program=LIST, **settings):
        names = map("".join, re.findall(r'X\((cu\w+), "(\w*)"', DRIVER_HEADER.read_text()))
        library(
            tmp_path / "driver/libcuda.so.1",
            gpus,
            dict.fromkeys(names, "() { return 801; }") | DRIVER,
        )
        environment = {
            "LD_LIBRARY_PATH": tmp_path / "driver",
            "PYTHONPATH": f"{os.environ.get('PYTHONPATH', '')}:{tmp_path / 'packages'}",
        }
        command = [sys.executable, "-c", program]
        return json.loads(subprocess.check_output(command, env=environment | settings))

    return run


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("UNUSED", "../packages/nvidia/cu13/lib"),
        ("UNUSED", "../packages/nvidia/cuda_nvrtc/lib"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"),
        ("CUDA_HOME", "lib64"),
        ("LANEFOLD_NVRTC", "."),
    ],
)
def test_nvrtc_is_found_where_people_have_it(listing, tmp_path, variable, folder):
    nvrtc((tmp_path / "prefix" / folder).resolve(), 40, 1, [90])
    assert listing([90], **{variable: tmp_path / "prefix"}) == [{"cuda:0": "NVRTC 40.1"}, ""]


def test_each_gpu_gets_a_version_that_suits_it_and_the_driver(listing, tmp_path):
    nvrtc(tmp_path, 39, 0, [75, 80, 90])
    nvrtc(tmp_path, 40, 5, [80, 90, 100])
    nvrtc(tmp_path, 41, 0, [75, 90, 100, 200])
    usable, problem = listing([61, 75, 90, 200, 70], LANEFOLD_NVRTC=tmp_path)
    # The driver, of 40.2, finishes the PTX of 39.0 for a newer GPU, but not that of 40.5.
    assert usable == {"cuda:1": "NVRTC 39.0", "cuda:2": "NVRTC 40.5", "cuda:3": "NVRTC 39.0"}
    assert re.search(r"cuda:0 .* 6\.1\): .* 7\.0 or newer; use this GPU through OpenCL", problem)
    assert re.search(r"cuda:4 .*39\.0 no longer supports this GPU; .*41\.0 is too new", problem)


def test_a_named_file_is_the_only_one_tried(listing, tmp_path):
    nvrtc(tmp_path / "packages/nvidia/cu13/lib", 40, 1, [90])
    nvrtc(tmp_path, 39, 0, [90])
    assert listing([90], LANEFOLD_NVRTC=tmp_path / "libnvrtc.so.39")[0] == {"cuda:0": "NVRTC 39.0"}
    usable, problem = listing([90], LANEFOLD_NVRTC=tmp_path / "missing")
    assert usable == {}
    assert re.search(r'not found; LANEFOLD_NVRTC is ".*missing", so correct it', problem)


def test_asking_for_an_unusable_gpu_gives_the_reason(listing):
    program = """
import json, lanefold as lf
try:
    lf.Device("cuda")
except RuntimeError as error:
    print(json.dumps(str(error)))
"""
    assert "need compute capability 7.0" in listing([52], program)


def test_the_nvrtc_from_pip_is_found_with_no_setting(listing):
    pytest.importorskip("nvidia")
    assert re.fullmatch(r"NVRTC 1\d\.\d+", listing([90])[0]["cuda:0"])


def test_float64_is_slow_as_the_card_or_the_setting_says(listing, tmp_path):
    nvrtc(tmp_path, 40, 1, [86, 90])
    program = LIST.replace('d.description.split(", ")[-1]', '"slow float64" in d.description')

    def slow(**settings):
        usable, problem = listing([86, 90], program, LANEFOLD_NVRTC=tmp_path, **settings)
        return list(usable.values()) or problem

    assert slow() == [True, False]
    assert slow(LANEFOLD_FLOAT64="slow") == [True, True]
    assert slow(LANEFOLD_FLOAT64="fast") == [False, False]
    assert 'LANEFOLD_FLOAT64 is "1"; use slow or fast' in slow(LANEFOLD_FLOAT64="1")
    assert "a number of KiB, from 64" in slow(LANEFOLD_SHARED_MEMORY="16")
