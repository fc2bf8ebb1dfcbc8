"""No output costs the user a file, or a file its mode, owner or links."""

import os
import resource
import signal
import stat
import subprocess
import unittest

import numpy as np
from command import ADD, TILEC, CommandTest

SOURCE = """
from helper import STEP
@tilec.launch(grid="1", args=dict(x="zeros(i32,8)", y="zeros(i32,8)"))
@triton.jit
def k(x, y):
    i = tl.arange(0, 8)
    tl.store(x + i, tl.load(x + i) + STEP)
"""
COMPILE = ["compile", ADD, "--arch=sm_90a"]


class FilesAreKept(CommandTest):
    def setUp(self):
        super().setUp()
        self.kernel(SOURCE, "k.py")
        self.write("helper.py", "STEP = 1\n")
        self.write("suite.json", ["k.py"])
        np.save(self.folder / "x.npy", np.arange(8, dtype=np.int32))

    def snapshot(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def changes_nothing(self, words, saying):
        before = self.snapshot()
        with self.subTest(words):
            self.assertIn(saying, self.tilec(*words.split(), "--no-cache", status=2).stderr)
            self.assertEqual(self.snapshot(), before)

    def test_inputs_under_any_name(self):
        for name in ("k.py", "helper.py"):
            os.symlink(name, self.folder / f"{name}.soft")
            os.link(self.folder / name, self.folder / f"{name}.hard")
            for spelling in (f"{name}.hard", f"../{self.folder.name}/./{name}.hard"):
                self.changes_nothing(f"compile k.py -o {spelling}", f"{name}, which is an input")
                self.changes_nothing(f"track suite.json --trace {spelling}", f"{name}, which is an input")
            self.changes_nothing(f"compile k.py --metrics {name}.soft", "would replace")
        self.changes_nothing("track suite.json -o suite.json", "which is an input")
        self.changes_nothing("run k.py x=x.npy --save y=x.npy", "which is an input")
        self.changes_nothing("run k.py --save x=k.py", "would replace")
        self.tilec("compile", "k.py", "--emit=ir", "-o", "k.ir")
        self.changes_nothing("compile k.ir --emit=layouts -o k.ir", "which is an input")

    def test_records(self):
        for name in ("a.json", "b.json", "c.json"):
            self.tilec("track", "suite.json", "--runs=1", "-o", name)
        self.changes_nothing("compare a.json b.json --format=json -o b.json", "which is an input")
        self.changes_nothing("compare a.json b.json c.json --svg h.svg --format=json -o a.json", "which is an input")
        self.changes_nothing("compare --svg a.json b.json c.json", "a.json, which holds JSON")
        self.changes_nothing(f"compare {TILEC} {TILEC} --suite suite.json --format=json -o suite.json", "an input")

    def test_two_outputs_of_one_call(self):
        os.symlink("new", self.folder / "dangling")
        for words in (
            "compile k.py -o new --metrics ./new",
            "compile k.py --trace new -o dangling",
            "compile k.py --emit c -o new.c --metrics new.h",
            "run k.py --save x=new.npy --save y=new.npy",
        ):
            self.changes_nothing(words, "would both write")
        with open(self.folder / "both", "w") as both:
            self.tilec("compile", "k.py", "--metrics", "both", status=2, stdout=both)

    def test_files_that_were_not_named(self):
        self.write("mine.h", "int mine(void);\n")
        self.write("report/results.csv", "my,own\n")
        self.changes_nothing("compile k.py --emit c -o mine.c", "mine.h, which tilec did not write")
        self.changes_nothing("bench k.py --report report", "results.csv, which tilec did not write")
        for _ in range(2):  # its own it may replace
            self.tilec("compile", "k.py", "--emit=c", "-o", "made")
            self.tilec("bench", "k.py", "--report", "made")

    def test_a_buffer_may_go_back_to_its_file(self):
        os.chmod(self.folder / "x.npy", 0o600)
        self.tilec("run", "k.py", "x=x.npy", "--save", "x=./x.npy")
        self.assertEqual(np.load(self.folder / "x.npy").tolist(), list(range(1, 9)))
        self.assertEqual(stat.S_IMODE(os.stat(self.folder / "x.npy").st_mode), 0o600)

    def test_an_archive_replaces_no_source_and_no_entry(self):
        self.tilec("compile", "k.py")
        (entry,) = (self.folder / "cache").iterdir()
        before = self.snapshot()
        self.refuses("cache", "export", "k.py", saying="holds source code")
        self.refuses("cache", "export", entry, saying="is an entry of the cache")
        self.assertEqual(self.snapshot(), before)


def fill_the_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


class Writing(CommandTest):
    def setUp(self):
        super().setUp()
        self.ptx = self.tilec(*COMPILE).stdout
        self.old = self.folder / self.write("old", "x" * 100000)
        os.symlink("old", self.folder / "soft")

    def test_a_failed_write_keeps_the_old_file(self):
        self.write("twin", "old")
        os.link(self.folder / "twin", self.folder / "hard")
        before = {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}
        options = dict(cwd=self.folder, env={"TILEC_CACHE_DIR": "cache"}, capture_output=True, text=True)
        for words in ([*COMPILE, "-o"], ["cache", "export"]):
            for name in ("old", "soft", "hard", "new"):
                done = subprocess.run([TILEC, *words, name], preexec_fn=fill_the_disk, **options)
                self.assertEqual((done.returncode, f"cannot write {name}" in done.stderr), (1, True), done.stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}, before)

    def test_mode_and_links_stay(self):
        self.old.chmod(0o640)
        self.tilec(*COMPILE, "-o", "soft")
        self.assertEqual((self.old.read_text(), stat.S_IMODE(self.old.stat().st_mode)), (self.ptx, 0o640))
        self.assertTrue((self.folder / "soft").is_symlink())
        self.old.write_text("x" * 100000)
        os.link(self.old, self.folder / "hard")
        self.tilec(*COMPILE, "-o", "hard")
        self.assertEqual(self.old.read_text(), self.ptx)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["cache", "hard", "old", "soft"])

    @unittest.skipIf(os.geteuid() != 0, "only root can give a file away")
    def test_the_owner_stays(self):
        os.chown(self.old, 1234, 5678)
        self.tilec(*COMPILE, "-o", "old")
        self.assertEqual((self.old.stat().st_uid, self.old.stat().st_gid), (1234, 5678))

    @unittest.skipIf(os.geteuid() == 0, "root may write anything")
    def test_the_files_permission_counts_and_not_the_folders(self):
        self.folder.chmod(0o500)
        self.addCleanup(self.folder.chmod, 0o700)
        self.tilec(*COMPILE, "-o", "old")
        self.assertEqual(self.old.read_text(), self.ptx)
        self.old.chmod(0o400)
        self.refuses(*COMPILE, "-o", "old", status=1, saying="Permission denied")

    def test_a_missing_folder_is_found_before_the_work(self):
        self.refuses("track", "no_suite.json", "-o", "no/record.json", status=1, saying="cannot write no/record.json")
        self.tilec("bench", ADD, "--report", "made", "--trace", "made/trace.json")

    def test_a_name_of_the_greatest_length(self):
        self.tilec(*COMPILE, "-o", "n" * 255)
        self.assertEqual((self.folder / ("n" * 255)).read_text(), self.ptx)

    def test_devices_pipes_and_descriptors(self):
        self.tilec(*COMPILE, "-o", "/dev/null", "--metrics", "/dev/null")
        self.assertIn("add_launch", self.tilec(*COMPILE, "--emit=c", "-o", "/dev/stdout").stdout)
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.tilec(*COMPILE, "-o", "pipe")
        self.assertEqual(os.read(reader, 1 << 16).decode(), self.ptx)
        self.old.write_text("log\n")
        with open(self.old, "a") as log:
            self.tilec(*COMPILE, "-o", "/dev/stdout", "--metrics", "/dev/stdout", stdout=log)
        self.assertTrue(self.old.read_text().startswith("log\n" + self.ptx + "{"))

    def test_an_archive_goes_to_stdout_alone(self):
        with open(self.folder / "archive", "w") as archive:
            self.tilec("cache", "export", "-", stdout=archive)
        self.assertTrue((self.folder / "archive").read_bytes().endswith(bytes(8)))
        self.assertIn("imported 1 ", self.tilec("cache", "import", "archive").stdout)
        (self.folder / "two").write_bytes((self.folder / "archive").read_bytes() * 2)
        self.refuses("cache", "import", "two", status=1, saying="goes on past its end")


class DistrustedCache(CommandTest):
    def test_it_is_not_read_and_the_commands_say_why(self):
        def tilec(*words):
            options = dict(cwd=self.folder, env={"XDG_CACHE_HOME": str(self.folder)}, capture_output=True, text=True)
            return subprocess.run([TILEC, *words], **options)

        self.assertEqual(tilec(*COMPILE).returncode, 0)
        self.assertIn("1 entries", tilec("cache").stdout)
        (self.folder / "tilec").chmod(0o777)
        self.assertIn("is not used, since others can write to it", tilec("info").stdout)
        for words in (["cache"], ["cache", "export", "archive"]):
            done = tilec(*words)
            self.assertEqual((done.returncode, "is not used" in done.stderr), (3, True))
        self.assertFalse((self.folder / "archive").exists())
