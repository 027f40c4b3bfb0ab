"""The manual's examples run, and the package describes itself."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import lanefold as lf

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
PORTABLE = "\n".join(example for example in EXAMPLES if "import torch" not in example)


def test_the_examples_run():
    assert "assert " in PORTABLE
    exec(PORTABLE, {})


def test_the_examples_of_the_decorator_run():
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "jit.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_the_pytorch_examples_run(torch, dlpack_device):
    on_gpu = dlpack_device.kind == "cuda"
    (example,) = (x for x in EXAMPLES if "import torch" in x and ("cuda" in x) == on_gpu)
    exec(example, {"lf": lf})


def test_the_examples_pass_a_type_checker_and_a_mistake_does_not(tmp_path):
    pytest.importorskip("mypy")
    if not Path(lf.__file__).with_name("_core.pyi").exists():
        pytest.skip("this build of the package has no stubs")
    (tmp_path / "examples.py").write_text(PORTABLE + "lf.max(1, ddof=1)\n")
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "examples.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if "error:" in line]
    assert len(errors) == 1, done.stdout + done.stderr
    assert 'Unexpected keyword argument "ddof"' in errors[0]


def test_each_public_function_and_class_has_a_description():
    for name in dir(lf):
        member = getattr(lf, name)
        if callable(member) and not name.startswith("_"):
            assert member.__doc__.rstrip().endswith("."), name
