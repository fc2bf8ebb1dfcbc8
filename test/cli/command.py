"""A test case that runs the command in a scratch folder, with a disk cache of its own."""

import json
import os
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
ADD = EXAMPLES / "add.tile"
TILEC = Path(os.environ.get("TILEC", ROOT / "build" / "tilec")).resolve()


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def tilec(self, *words, status=0, stdout=subprocess.PIPE):
        # Hiding any GPU makes `auto` mean the same on every machine.
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        options = dict(cwd=self.folder, env=environment, text=True, errors="replace", timeout=300)
        done = subprocess.run([TILEC, *map(str, words)], stdout=stdout, stderr=subprocess.PIPE, **options)
        expected = (0, 1) if status is None else (status,)  # None allows either verdict
        self.assertIn(done.returncode, expected, f"tilec {' '.join(map(str, words))[:300]}\n{done.stderr}")
        return done

    def peak_bytes(self, *words):
        if "ASAN_OPTIONS" in os.environ:
            self.skipTest("the sanitizer's own memory would count too")
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        child = subprocess.Popen([TILEC, *words], cwd=self.folder, **quiet)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        self.assertEqual(child.returncode, 0)
        return usage.ru_maxrss << 10

    def refuses(self, *words, status=2, saying):
        done = self.tilec(*words, status=status)
        self.assertIn(saying, done.stderr)
        self.assertEqual(done.stdout, "")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def kernel(self, source, name="kernel.py"):
        return self.write(name, "import tilec\nimport triton\nimport triton.language as tl\n" + textwrap.dedent(source))

    def read_json(self, name):
        return json.loads((self.folder / name).read_text())
