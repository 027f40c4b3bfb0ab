import os

import pytest
from hypothesis import HealthCheck, settings

import lanefold as lf

# JAX would otherwise take three quarters of a GPU that it shares with three other libraries.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("repeatable")

KINDS = {
    "device": ("cpu", "cuda", "opencl"),
    "dlpack_device": ("cpu", "cuda"),
    "gpu": ("cuda", "opencl"),
    "cuda": ("cuda",),
    "opencl": ("opencl",),
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def device_parameters(backend):
    marks = [] if backend.kind == "cpu" else [pytest.mark.gpu]
    if not backend.devices:
        marks.append(pytest.mark.skip(reason=f"no {backend.kind} device: {backend.problem}"))
        return [pytest.param(None, id=backend.kind, marks=marks)]
    return [pytest.param(device, id=device.name, marks=marks) for device in backend.devices]


def pytest_generate_tests(metafunc):
    """An argument with one of these names takes each device of those kinds in turn."""
    for argument, kinds in KINDS.items():
        if argument in metafunc.fixturenames:
            backends = [backend for backend in lf.backends() if backend.kind in kinds]
            metafunc.parametrize(argument, [p for b in backends for p in device_parameters(b)])
