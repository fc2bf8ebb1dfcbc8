"""A test case that builds a host around generated C, and runs it on the stand-in driver."""

import os
import subprocess
from pathlib import Path

from command import ROOT, CommandTest

STAND_IN = Path(os.environ["STAND_IN_DRIVER"])
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror"]


class GeneratedTest(CommandTest):
    def build(self, *sources, compiler=(os.environ["CC"], "-std=c99"), flags=STRICT):
        folders = ["-I.", "-isystem", ROOT, "-isystem", os.environ["CUDA_INCLUDE"]]
        command = [*compiler, *os.environ["CFLAGS"].split(), *flags, *folders, *sources, "-xnone", STAND_IN]
        subprocess.run([*command, "-lm", "-pthread", "-o", "main"], cwd=self.folder, check=True)

    def run_host(self, *words):
        environment = os.environ | {"LD_LIBRARY_PATH": str(STAND_IN.parent)}
        return subprocess.check_output(["./main", *map(str, words)], cwd=self.folder, env=environment, text=True)
