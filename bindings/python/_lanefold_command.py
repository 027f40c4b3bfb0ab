"""Starts the `lanefold` program that the package carries.

It lies outside the package, since importing that and NumPy takes longer than most commands.
"""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "lanefold", "lanefold")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, ["lanefold", *sys.argv[1:]])
    except OSError as error:
        print(f"lanefold: {program}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
