"""What editors see: the stubs of the installed package, under mypy and pyright, and docstrings at run time."""

import inspect
import json
import pydoc
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

import fixtures  # noqa: F401
import tilec
import tilec.language as tl

ROOT = Path(__file__).resolve().parents[2]

# Each line that is marked must be flagged, and no other.
MISTAKES = """
import tilec
import tilec.language as tl
from tilec.language.extra import libdevice

LIMIT = tl.constexpr(4)


@tilec.jit
def scaled(x, factor: tl.constexpr = 2):
    return x * factor


@tilec.launch(gird=1)  # wrong
@tilec.jit(do_not_specialise=["n"])  # wrong
def misspelt_options(n):
    pass


@tilec.jit(do_not_specialize=["n"])
def kernel(p, n, BLOCK: tl.constexpr = 64, KIND: tl.constexpr = "relu"):
    total, x = 0.0, tl.zeros((BLOCK,), tl.float32)
    for i in range(BLOCK // LIMIT):
        x = tl.load(p + tl.arange(0, BLOCK), mask=i < n)
        total += tl.sum(libdevice.pow(tl.math.exp2(scaled(x, factor=3)), 2.0)).to(p.dtype.element_ty)
    tl.store(p, (2 * x).to(tl.float16) + tl.extra.cuda.smid() + tl.standard.cdiv(n, 2) + tl.core.exp(x))
    tl.load(p, maks=n > 0)  # wrong
    x.sun()  # wrong
    x.sum(axes=0)  # wrong
    x.to(tl.float16, bit_cast=True)  # wrong
    tl.exp()  # wrong
    tl.sum(x, axis="rows")  # wrong
    tl.laod(p)  # wrong
    tl.math.exp(y=x)  # wrong
    libdevice.pow(x)  # wrong
    scaled(x, factr=3)  # wrong
    tl.make_tensor_descriptor(p, [n], [1], [BLOCK]).load(offset=[0])  # wrong
"""


class Checkers(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name).resolve()
        venv.create(cls.folder / "environment", symlinks=True)
        cls.python = cls.folder / "environment/bin/python"
        (site,) = cls.folder.glob("environment/lib/*/site-packages")
        shutil.copytree(ROOT / "python/tilec", site / "tilec")

        # The examples also run under Triton, so they import that.
        for path in (ROOT / "examples").glob("*.tile"):
            source = path.read_text().replace("import triton\n", "import tilec as triton\n")
            (cls.folder / f"{path.stem}.py").write_text(source.replace(" triton.language", " tilec.language"))
        (cls.folder / "mistakes.py").write_text(MISTAKES)
        cls.files = sorted(path.name for path in cls.folder.glob("*.py"))
        cls.expected = {("mistakes.py", n) for n, line in enumerate(MISTAKES.split("\n"), 1) if "# wrong" in line}

    def check(self, *command):
        bare = {"HOME": str(self.folder), "PATH": "/usr/bin:/bin", "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
        command = [sys.executable, "-m", *command, *self.files]
        return subprocess.run(command, cwd=self.folder, env=bare, capture_output=True, text=True).stdout

    def test_mypy_accepts_the_examples_and_flags_each_mistake(self):
        output = self.check("mypy", "--python-executable", self.python, "--check-untyped-defs", "--cache-dir=/dev/null")
        flagged = {(name, int(line)) for name, line in re.findall(r"^(\S+):(\d+): error", output, re.MULTILINE)}
        self.assertEqual(flagged, self.expected, output)

    def test_pyright_accepts_the_examples_and_flags_each_mistake(self):
        found = json.loads(self.check("pyright", "--pythonpath", self.python, "--outputjson"))["generalDiagnostics"]
        flagged = {(Path(each["file"]).name, each["range"]["start"]["line"] + 1) for each in found}
        self.assertEqual(flagged, self.expected, [each["message"] for each in found])


class Descriptions(unittest.TestCase):
    def test_the_stubs_and_the_reference_page_are_those_of_the_compilers_tables(self):
        done = subprocess.run([sys.executable, ROOT / "scripts/write_reference.py", "--check"], capture_output=True)
        self.assertEqual((done.returncode, done.stderr.decode()), (0, ""))

    def test_functions_describe_themselves(self):
        self.assertEqual(str(inspect.signature(tl.arange)), "(start: int, end: int) -> tensor")
        self.assertEqual(inspect.signature(tl.cumsum).parameters["axis"].default, "0")
        self.assertIn("running sum", pydoc.render_doc(tl.cumsum))
        self.assertIn("__nv_powf", tl.extra.libdevice.pow.__doc__)
        self.assertIn("all programs", tilec.grid_sync.__doc__)
        self.assertLessEqual({"load", "softmax", "float32"}, set(dir(tl)))
