"""What importing the package brings with it."""

import subprocess
import sys


def test_mpi_is_neither_needed_nor_started():
    program = """
import sys, lanefold.mpi
assert "mpi4py" not in sys.modules
assert "libmpi" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
