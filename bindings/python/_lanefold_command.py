"""Starts the `lanefold` program that the package carries.

It lies outside the package, since importing that and NumPy takes longer than most commands.
"""

import os
import signal
import sys


def main() -> None:
    packages = os.path.dirname(os.path.abspath(__file__))
    program = os.path.join(packages, "lanefold", "lanefold")
    # Without a CUDA toolkit, NVRTC is often here, where PyTorch's installation puts it.
    nvrtc = [os.path.join(packages, "nvidia", name, "lib") for name in ("cu13", "cuda_nvrtc")]
    folders = [os.environ.get("LD_LIBRARY_PATH"), *filter(os.path.isdir, nvrtc)]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, ["lanefold", *sys.argv[1:]])
    except OSError as error:
        print(f"lanefold: {program}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
