"""Times a formula of five operations on small PyTorch tensors, from tensors to a tensor.

Usage: small_tensors.py [DEVICE]     The default is cuda.
"""

import functools
import sys
from typing import Any

from timing import Call, installed, lf, microseconds

ELEMENTS = 1000
QUEUED = 500  # calls for each wait


def formula(a: Any, b: Any, c: Any) -> Any:
    return (a * b + c) * 2 - a / 3


def main() -> None:
    device, torch = (sys.argv[1:] or ["cuda"])[0], installed("torch")
    *tensors, out = (torch.rand(ELEMENTS, device=device) for _ in range(4))
    jitted = lf.jit(formula)

    def built() -> Any:
        return formula(*map(lf.asarray, tensors))

    def queued(call: Call) -> None:
        for _ in range(QUEUED):
            call()
        getattr(torch, device).synchronize()

    calls: dict[str, Call] = {
        "eager PyTorch": lambda: formula(*tensors),
        "lf.to_torch": lambda: lf.to_torch(built()),
        "lf.into a tensor": lambda: lf.run(lf.into(out, built())) or out,
        "lf.jit": lambda: jitted(*tensors),
        "torch.from_dlpack of lf.eval": lambda: torch.from_dlpack(lf.eval(built())),
    }
    batches: dict[str, Call] = {who: functools.partial(queued, call) for who, call in calls.items()}
    for who, time in microseconds(batches, repeats=1, turns=11).items():
        if not torch.allclose(calls[who](), formula(*tensors), atol=1e-6):
            raise SystemExit(f"{who} is wrong")
        print(f"{who:30} {time / QUEUED:6.1f} us")


if __name__ == "__main__":
    main()
