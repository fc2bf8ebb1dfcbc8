"""What the studies share: their options, and the way that they call `tilec bench`."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.insert(0, str(ROOT / "bench"))

from build_folder import BUILD_OPTION  # noqa: E402


def near(path: Path) -> str:
    return os.path.relpath(path)


def program(kind: str, function: str = "", file: str = "") -> str:
    """The end of a rival that bench/provide.py serves."""
    rivals = HERE / (file or ("numpy_rivals.py" if kind == "numpy" else "torch_rivals.py"))
    words = [sys.executable, near(ROOT / "bench" / "provide.py"), kind]
    return "| " + shlex.join([*words, f"{near(rivals)}:{function}"] if function else words)


class Study:
    def __init__(self, description: str | None, parts: list[str]) -> None:
        epilog = "Other words go to `tilec bench`. With no GPU, results are checked at small sizes."
        parser = argparse.ArgumentParser(
            description=description, epilog=epilog, parents=[BUILD_OPTION], allow_abbrev=False
        )
        parser.add_argument("--out", type=Path, help="a folder for tables and plots")
        parser.add_argument("--part", choices=parts, action="append", help="only this; may be repeated")
        parser.add_argument("--rival", action="append", help="only the rival of this name; may be repeated")
        parser.add_argument("--small", action="store_true", help="small sizes, even on a GPU")
        options, self.more = parser.parse_known_args()
        self.tilec = near(options.build / "tilec")
        self.tilec = self.tilec if "/" in self.tilec else f"./{self.tilec}"
        self.out: Path | None = options.out
        self.parts: list[str] = options.part or parts
        probe = [self.tilec, "compile", near(HERE.parent / "add.tile"), "--device", "cuda", "--emit", "ir"]
        self.has_gpu = subprocess.run(probe, capture_output=True).returncode == 0
        self.is_small: bool = options.small or not self.has_gpu
        self.only_rivals: list[str] | None = options.rival
        self.status = 0
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)

    def sweeps(self, *sweeps: str) -> list[str]:
        """Leaves out any whose name the user gave a value or a sweep."""
        given = {word.partition("=")[0] for word in self.more}
        return [word for sweep in sweeps if sweep.partition("=")[0] not in given for word in ("--sweep", sweep)]

    def bench(self, name: str, file: str, *words: str, rivals: dict[str, str], judge: str) -> None:
        """`judge` is a function of numpy_rivals.py, which joins the rivals at small sizes."""
        command = [self.tilec, "bench", near(HERE / file), *words]
        if self.is_small:
            command.append("--check")
            rivals = rivals | {"NumPy": program("numpy", judge)}
        for label, rival in rivals.items():
            if not self.only_rivals or label in self.only_rivals:
                command += ["--against", f"{label}={rival}"]
        if self.out:
            command += ["--report", str(self.out / name)]
        print(f"\n$ {shlex.join([*command, *self.more])}\n", flush=True)
        self.status = subprocess.run([*command, *self.more]).returncode or self.status

    def expect(self, holds: bool, what: str) -> None:
        print(f"{'ok' if holds else 'FAILED'}: {what}", flush=True)
        self.status = self.status or int(not holds)
