"""The `tilec` on the PATH: becomes the real command, which lies beside the library that it needs."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "tilec")
    os.environ.setdefault("TILEC_PYTHON", sys.executable)  # for `tune --ray`
    os.execv(command, [command, *sys.argv[1:]])
