"""The manual's examples run, and the package describes itself."""

import os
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


def transcript(block):
    """The lines of a console block that start with `$`, each followed by what it prints now."""
    text = ""
    for line in re.findall(r"^\$ (.*)", block, re.MULTILINE):
        done = subprocess.run(line, shell=True, capture_output=True, text=True)
        text += f"$ {line}\n{done.stdout}{done.stderr}"
    return text


@pytest.mark.parametrize("page", ["../README.md", "tutorial.md"])
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    package = Path(lf.__file__).parent
    if not (package / "lanefold").exists():
        pytest.skip("this build of the package has no command")
    if page == "tutorial.md":
        pytest.importorskip("safetensors")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    monkeypatch.setenv("PATH", str(package), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)

    names, previous, compared = {}, None, set()
    for language, block in blocks:
        if language == "python":
            capsys.readouterr()
            exec(block, names)
        elif language == "text" and previous == "python":
            assert capsys.readouterr().out == block
            compared.add(language)
        elif language == "console":
            assert transcript(block) == block
            compared.add(language)
        previous = language
    assert compared == {"text", "console"}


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


def test_each_link_leads_to_a_file_and_a_heading():
    for page in [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_each_public_function_and_class_has_a_description():
    for name in dir(lf):
        member = getattr(lf, name)
        if callable(member) and not name.startswith("_"):
            assert member.__doc__.rstrip().endswith("."), name
