"""The switch and its settings reach the processes that a program starts, and no others."""

import os
import shutil
import unittest
from pathlib import Path

from fixtures import FOLDER, python, write

PACKAGES = Path(os.environ["PYTHONPATH"].split(os.pathsep)[0])
FAMILY = write(
    "family.py",
    """
    import multiprocessing, subprocess, sys
    import numpy as np
    import triton
    import triton.language as tl

    @triton.jit
    def seven(x, far):
        tl.store(x + far * far, 7)

    def work(who):
        x = np.zeros(1, np.int32)
        compiled = seven[(1,)](x, 0)  # only tilec takes a NumPy array
        try:
            seven[(1,)](x, 1 << 16)
        except RuntimeError:
            who += ", sanitized,"
        print(who, x[0], compiled.metadata.target.arch, flush=True)

    if __name__ == "__main__" and sys.argv[1:]:
        work(sys.argv[1])
    elif __name__ == "__main__":
        worker = multiprocessing.get_context("spawn").Process(target=work, args=("worker",))
        worker.start(), worker.join()
        subprocess.run([sys.executable, __file__, "child"], check=True)
    """,
)
LOADED = "import sys; print([name for name in sys.modules if 'tilec' in name or 'triton' in name])"


def without_triton():
    """A path that holds NumPy and tilec alone, for a Python that is started with -S and then runs `site` by hand."""
    import numpy

    folder = FOLDER / "only_numpy"
    folder.mkdir(exist_ok=True)
    for part in Path(numpy.__file__).parents[1].glob("numpy*"):
        (folder / part.name).exists() or (folder / part.name).symlink_to(part)
    return os.pathsep.join(map(str, (PACKAGES, folder)))


class Processes(unittest.TestCase):
    def test_workers_and_children_have_the_settings(self):
        done = python("-m", "tilec", "--sanitize", "--arch", "sm_86", FAMILY)
        self.assertEqual(done.stdout, "worker, sanitized, 7 86\nchild, sanitized, 7 86\n")

    def test_the_variable_alone(self):
        self.assertEqual(python(FAMILY, "alone", TILEC_REPLACE_TRITON="1").stdout, "alone 7 90\n")

    def test_the_variable_with_no_triton(self):
        write(
            "bare/torch/__init__.py",
            "Tensor = set\ntry:\n    import triton\nexcept ImportError:\n    print('unseen')\n",
        )
        start = (
            f"import site, runpy; site.execsitecustomize(); import torch; runpy.run_path('{FAMILY}', None, '__main__')"
        )
        path = os.pathsep.join((without_triton(), str(FOLDER / "bare")))
        done = python("-S", "-c", start, "bare", TILEC_REPLACE_TRITON="1", PYTHONPATH=path)
        self.assertEqual(done.stdout, "unseen\nbare 7 90\n")

    def test_a_package_that_is_not_on_the_childs_path(self):
        shutil.copytree(PACKAGES / "tilec", FOLDER / "vendored" / "tilec")
        start = f"""
            import os, subprocess, sys
            sys.path.append('{FOLDER}/vendored')
            import tilec; tilec.replace_triton()
            subprocess.run([sys.executable, '{FAMILY}', 'child'])
            os.environ['PYTHONPATH'] = os.pathsep.join(sys.path)  # as Inductor does for its workers
            subprocess.run([sys.executable, '{FAMILY}', 'worker'])
            """
        self.assertEqual(python(write("vendoring.py", start), PYTHONPATH="").stdout, "child 7 90\nworker 7 90\n")

    def test_nothing_is_loaded_before_triton_is(self):
        for asked in ("", "0", "1"):
            self.assertEqual(python("-c", LOADED, TILEC_REPLACE_TRITON=asked).stdout, "[]\n")
        self.assertIn("must be 0 or 1", python("-c", LOADED, TILEC_REPLACE_TRITON="yes").stderr)

    def test_the_users_own_sitecustomize_still_runs(self):
        own = write("site/sitecustomize.py", "MARK = 'own'; print('ran')").parent
        path = os.pathsep.join(map(str, (PACKAGES / "tilec/_switch/startup", PACKAGES, own)))
        done = python("-c", "import sitecustomize; print(sitecustomize.MARK)", PYTHONPATH=path)
        self.assertEqual(done.stdout, "ran\nown\n")

    def test_an_unknown_architecture(self):
        self.assertIn("one of sm_80", python("-m", "tilec", "--arch", "sm_70", FAMILY, status=2).stderr)
